/* item.h: the value of an array's element: a byte string, which is held as a number when the number
 * gives back the very same text.
 *
 *   An integer's text is as number_format_int writes it, and its code is its value.
 *   A decimal's text is such as -12.50, and its code is | digits, signed | held: 1 | places: 5 |.
 *   numeral.h says what is held.
 *
 * Contract:  each text has one item, so two texts are equal just when their items are.
 * Ownership: an item owns nothing. Its text lies in a command or in an array. */
#pragma once
#include "extensions/array/numeral.h"

#define ITEM_MAX_SIZE ((size_t)UINT32_MAX - 64)

enum item_kind { ITEM_STRING, ITEM_INTEGER, ITEM_DECIMAL };
enum { ITEM_HELD = 1 << 5, ITEM_DIGITS_SHIFT = 6, ITEM_TEXT_LIMIT = DOUBLE_TEXT_LIMIT };

/* It is small enough to travel in two registers. */
struct item {
    enum item_kind kind;
    uint32_t size; /* Of a string. */
    union {
        const char *data; /* Of a string. */
        int64_t code;     /* Of the others. */
    };
};

static inline struct slice item_string(struct item string) {
    return (struct slice){string.data, string.size};
}

struct item item_of(struct slice text); /* Of at most ITEM_MAX_SIZE bytes. */

struct slice item_format_decimal(char out[ITEM_TEXT_LIMIT], int64_t code);

static inline struct slice item_text(struct item item, char room[ITEM_TEXT_LIMIT]) {
    if (item.kind == ITEM_STRING) return item_string(item);
    return (item.kind == ITEM_INTEGER ? number_format_int : item_format_decimal)(room, item.code);
}

static inline bool item_equal(struct item a, struct item b) {
    return a.kind == b.kind &&
           (a.kind == ITEM_STRING ? slice_equal(item_string(a), item_string(b)) : a.code == b.code);
}

/* As a number */

static inline struct numeral item_numeral(int64_t code) {
    return (struct numeral){code >> ITEM_DIGITS_SHIFT, (size_t)code % ITEM_HELD};
}

long double item_parse_number(struct slice string);

/* NaN if it is not one. */
static inline long double item_number(struct item item) {
    if (item.kind == ITEM_STRING) return item_parse_number(item_string(item));
    if (item.kind == ITEM_INTEGER) return item.code;
    struct numeral numeral = item_numeral(item.code);
    return item.code & ITEM_HELD ? numeral_held_value(numeral) : numeral_precise_value(numeral);
}

bool item_is_held_double(struct item item, double *value);
