/* element.h: a datum with the one-byte code under which a chunk stores it.
 *
 *   code 0 to 245     a string of that size
 *   code 246 to 254   an integer in 0 to 8 bytes
 *   code 255          a longer string
 *
 * Ownership: an element points to bytes that someone else owns. */
#pragma once
#include "structures/packed/datum.h"

enum { ELEMENT_LONG = 255, ELEMENT_INTEGER = ELEMENT_LONG - 1 - DATUM_INTEGER_LIMIT };

struct element {
    const char *data;
    uint32_t size;
    uint8_t code;
};

static inline struct element element_of(struct datum datum) {
    size_t size = datum.bytes.size, code = size < ELEMENT_INTEGER ? size : ELEMENT_LONG;
    REQUIRE(size <= UINT32_MAX);
    if (datum.is_integer) code += ELEMENT_INTEGER;
    return (struct element){datum.bytes.data, (uint32_t)size, (uint8_t)code};
}

/* Valid until the end of the enclosing block. */
#define ELEMENT_OF(text) element_of(DATUM_OF(text))

static inline struct datum element_datum(struct element element) {
    bool is_integer = element.code >= ELEMENT_INTEGER && element.code != ELEMENT_LONG;
    return (struct datum){{element.data, element.size}, is_integer};
}

static inline bool element_equal(struct element a, struct element b) {
    return a.code == b.code && a.size == b.size && memcmp(a.data, b.data, a.size) == 0;
}
