/* item.h: the value of an array's element: a byte string, which is held as a number when the number
 * gives back the very same text.
 *
 *   An integer's text is as number_format_int writes it, and its code is its value.
 *   A decimal's text is such as -12.50, and its code is | digits, as a signed number | places: 5 |.
 *
 * Contract:  each text has one item, so two texts are equal just when their items are.
 * Ownership: an item owns nothing. Its text lies in a command or in an array. */
#pragma once
#include "text/number.h"

#define ITEM_MAX_SIZE ((size_t)UINT32_MAX - 64)

enum item_kind { ITEM_STRING, ITEM_INTEGER, ITEM_DECIMAL };
enum { ITEM_PLACES_BITS = 5, ITEM_MAX_PLACES = 22, ITEM_TEXT_LIMIT = DOUBLE_TEXT_LIMIT };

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

static inline int64_t item_digits(struct item decimal) { return decimal.code >> ITEM_PLACES_BITS; }

static inline size_t item_places(struct item decimal) {
    return (size_t)decimal.code % (1 << ITEM_PLACES_BITS);
}

struct slice item_format_decimal(char out[ITEM_TEXT_LIMIT], int64_t code);

static inline struct slice item_text(struct item item, char room[ITEM_TEXT_LIMIT]) {
    if (item.kind == ITEM_STRING) return item_string(item);
    return (item.kind == ITEM_INTEGER ? number_format_int : item_format_decimal)(room, item.code);
}

static inline bool item_equal(struct item a, struct item b) {
    return a.kind == b.kind &&
           (a.kind == ITEM_STRING ? slice_equal(item_string(a), item_string(b)) : a.code == b.code);
}
