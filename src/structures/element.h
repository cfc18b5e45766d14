/* element.h: a byte string in the form that a chunk stores it. An integer is kept in binary.
 *
 *   code 0 to 246     a string of that size
 *   code 247 to 254   an integer in 1 to 8 bytes: two's complement, lowest byte first
 *   code 255          a longer string
 *
 * Contract:  element_of gives each string one form, so its elements compare as the strings do.
 * Ownership: an element points to bytes that someone else owns. */
#pragma once
#include "base/macros.h"
#include "base/number.h"

enum { ELEMENT_INTEGER = 247, ELEMENT_LONG = 255 };

struct element {
    const char *data;
    uint32_t size;
    uint8_t code;
};

static inline bool element_is_integer(struct element element) {
    return element.code >= ELEMENT_INTEGER && element.code != ELEMENT_LONG;
}

static inline bool element_equal(struct element a, struct element b) {
    return a.code == b.code && a.size == b.size && memcmp(a.data, b.data, a.size) == 0;
}

struct element element_of_integer(int64_t value, char binary[sizeof value]);
int64_t element_integer(struct element element);

/* Takes the bytes as they are, whatever they spell. */
static inline struct element element_of_string(struct slice bytes) {
    REQUIRE(bytes.size <= UINT32_MAX);
    uint8_t code = bytes.size < ELEMENT_INTEGER ? (uint8_t)bytes.size : ELEMENT_LONG;
    return (struct element){bytes.data, (uint32_t)bytes.size, code};
}

/* The result points to the text, or to `binary`. */
static inline struct element element_of(struct slice text, char binary[sizeof(int64_t)]) {
    int64_t value;
    if (text.size > 0 && text.size < INT_TEXT_LIMIT && text.data[0] <= '9' &&
        number_parse_int(text, &value))
        return element_of_integer(value, binary);
    return element_of_string(text);
}

/* Valid until the end of the enclosing block. */
#define ELEMENT_OF(text) element_of(text, (char[sizeof(int64_t)]){0})

/* The result points to the element's bytes, or to `digits`. */
static inline struct slice element_text(struct element element, char digits[INT_TEXT_LIMIT]) {
    if (element_is_integer(element)) return number_format_int(digits, element_integer(element));
    return (struct slice){element.data, element.size};
}
