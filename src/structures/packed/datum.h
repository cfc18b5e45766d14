/* datum.h: a byte string in the form that packs store it.
 *
 * Text that is an integer exactly as number_format_int would write it is stored as that integer: in
 * the fewest bytes of two's complement, lowest first, and zero in none. Any other text stays as it
 * is. So each text has one datum, and two texts are equal just when their datums are.
 * Ownership: a datum owns nothing. Its bytes are in the text, in a pack, or in the `room` given. */
#pragma once
#include "base/little_endian.h"
#include "base/macros.h"
#include "text/number.h"

enum { DATUM_INTEGER_LIMIT = sizeof(int64_t) };

struct datum {
    struct slice bytes;
    bool is_integer;
};

/* How many bytes of two's complement hold the value. */
static inline size_t datum_integer_size(int64_t value) {
    return value ? (size_t)(71 - __builtin_clrsbll(value)) / 8 : 0;
}

/* `room` has DATUM_INTEGER_LIMIT bytes. */
static inline struct datum datum_of_integer(int64_t value, char *room) {
    little_endian_store(room, DATUM_INTEGER_LIMIT, (uint64_t)value);
    return (struct datum){{room, datum_integer_size(value)}, true};
}

/* The first byte rules out most text without a call. */
static inline struct datum datum_of(struct slice text, char *room) {
    int64_t value;
    bool is_integer =
        text.size && *text.data <= '9' && *text.data >= '-' && number_parse_int(text, &value);
    return is_integer ? datum_of_integer(value, room) : (struct datum){text};
}

/* Datums that are valid until the end of the enclosing block. */
#define DATUM_OF(text) datum_of(text, (char[DATUM_INTEGER_LIMIT]){0})
#define DATUM_OF_INTEGER(value) datum_of_integer(value, (char[DATUM_INTEGER_LIMIT]){0})

/* The datum must be an integer. */
static inline int64_t datum_integer(struct datum datum) {
    const unsigned char *bytes = (const unsigned char *)datum.bytes.data;
    size_t left = datum.bytes.size;
    uint64_t bits = left && bytes[left - 1] > INT8_MAX ? UINT64_MAX : 0;
    while (left--) bits = bits << 8 | bytes[left];
    return (int64_t)bits;
}

/* An integer is formatted in `digits`, which has room for INT_TEXT_LIMIT bytes. */
static inline struct slice datum_text(struct datum datum, char *digits) {
    return datum.is_integer ? number_format_int(digits, datum_integer(datum)) : datum.bytes;
}

/* For searching. Names in one collection tend to differ in their last character, so a probe
 * compares that byte (an integer's lowest) before calling memcmp. */
struct datum_probe {
    struct slice bytes;
    size_t check_at;
    char check_byte;
};

static inline struct datum_probe datum_probe(struct datum datum) {
    struct datum_probe probe = {datum.bytes};
    if (datum.bytes.size == 0) return probe;
    probe.check_at = datum.is_integer ? 0 : datum.bytes.size - 1;
    probe.check_byte = datum.bytes.data[probe.check_at];
    return probe;
}

/* `stored` has as many bytes as the datum. */
static inline bool datum_probe_matches(struct datum_probe probe, const char *stored) {
    return probe.bytes.size == 0 || (UNLIKELY(stored[probe.check_at] == probe.check_byte) &&
                                     !memcmp(stored, probe.bytes.data, probe.bytes.size));
}
