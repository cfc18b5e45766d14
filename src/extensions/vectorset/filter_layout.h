/* filter_layout.h: a compiled filter: steps for a stack machine. */
#pragma once
#include "extensions/vectorset/attributes.h"
#include "extensions/vectorset/filter.h"
#include "memory/vector.h"

// clang-format off
enum operation {
    PUSH_LITERAL, PUSH_FIELD,
    OP_OPEN, OP_CLOSE, /* Only while compiling. */
    OP_OR, OP_AND, OP_NOT,
    OP_ABOVE, OP_AT_LEAST, OP_BELOW, OP_AT_MOST, OP_EQUAL, OP_UNEQUAL, OP_IN,
    OP_ADD, OP_SUBTRACT, OP_MULTIPLY, OP_DIVIDE, OP_REMAINDER, OP_POWER,
};
// clang-format on

struct step {
    enum operation operation;
    union {
        struct operand literal;
        size_t field; /* Its place among the filter's fields. */
    };
};

/* It is read once for each element, however often the filter names it. */
struct field {
    struct slice name;
    struct operand value;
};

struct filter {
    VECTOR(struct step) steps;
    VECTOR(struct field) fields;
    VECTOR(struct operand) tuple_items;
    struct operand *stack; /* With room for the deepest that the steps need. */
};
