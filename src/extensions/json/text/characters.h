/* characters.h: the characters of JSON's strings. */
#pragma once
#include "base/little_endian.h"
#include "memory/buffer.h"

bool utf8_is_well_formed(struct slice text);
void utf8_append_code_point(struct buffer *out, uint32_t code_point);

/* Finds the first quote, backslash or control character, or else `end`. It sets `*has_high_bytes`
 * if the bytes before that may include some beyond ASCII. */
static inline const char *json_skip_plain(const char *at, const char *end, bool *has_high_bytes) {
    const uint64_t ones = UINT64_MAX / 255, tops = ones * 0x80;
    for (; end - at >= 8; at += 8) {
        /* A byte's top bit is set by a borrow, which is exact up to the first such byte. */
        uint64_t word = little_endian_load(at, 8);
        uint64_t found = ((word ^ ones * '"') - ones) | ((word ^ ones * '\\') - ones);
        found = (found | (word - ones * ' ')) & ~word & tops;
        *has_high_bytes |= (word & tops) != 0;
        if (found) return at + __builtin_ctzll(found) / 8;
    }
    for (; at < end && (uint8_t)*at >= ' ' && *at != '"' && *at != '\\'; at++)
        *has_high_bytes |= (uint8_t)*at >= 0x80;
    return at;
}
