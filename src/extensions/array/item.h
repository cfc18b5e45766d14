/* item.h: the value of an array's element: a byte string, held as an integer when it is one.
 * Contract:  text is an integer if number_format_int would write it so. Each text has one item.
 * Ownership: an item owns nothing. Its text lies in a command or in an array. */
#pragma once
#include "text/number.h"

#define ITEM_MAX_SIZE ((size_t)UINT32_MAX - 64)

struct item {
    struct slice text; /* For an integer, `data` is NULL. */
    int64_t integer;
};

static inline bool item_is_integer(struct item item) { return !item.text.data; }

/* The first byte rules out most text without a call. */
static inline struct item item_of(struct slice text) {
    int64_t integer;
    if (text.size && *text.data <= '9' && *text.data >= '-' && number_parse_int(text, &integer))
        return (struct item){.integer = integer};
    return (struct item){text};
}

static inline struct slice item_text(struct item item, char digits[INT_TEXT_LIMIT]) {
    return item_is_integer(item) ? number_format_int(digits, item.integer) : item.text;
}

/* Valid until the end of the enclosing block. */
#define ITEM_TEXT(item) item_text(item, (char[INT_TEXT_LIMIT]){0})

static inline bool item_equal(struct item a, struct item b) {
    if (item_is_integer(a) != item_is_integer(b)) return false;
    return item_is_integer(a) ? a.integer == b.integer : slice_equal(a.text, b.text);
}
