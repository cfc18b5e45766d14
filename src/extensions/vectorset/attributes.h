/* attributes.h: reads one field of an element's attributes, which are JSON that nobody has checked.
 * Contract: as in Redis, only the text up to the field's end is looked at, and loosely. */
#pragma once
#include "base/slice.h"
#include "memory/text_arena.h"

/* A value in a filter. Booleans are the numbers 1 and 0. */
struct operand {
    enum { OPERAND_NUMBER, OPERAND_STRING, OPERAND_NULL, OPERAND_ARRAY, OPERAND_TUPLE } kind;
    union {
        double number;
        struct slice text; /* A string, or what lies inside an array's brackets. */
        struct {
            size_t first, count; /* A tuple is a filter's own list of literals. */
        };
    };
};

/* Fails if the field is missing, malformed or holds an object. Unescaped text goes in `arena`. */
bool attributes_field(struct slice json, struct slice name, struct text_arena *arena,
                      struct operand *value);
/* Takes the next element from the text of an array that attributes_field gave. */
bool attributes_next(struct slice *array, struct text_arena *arena, struct operand *element);

bool attributes_number(struct slice text, double *number); /* All of it, as strtod reads it. */
