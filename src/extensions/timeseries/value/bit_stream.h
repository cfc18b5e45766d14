/* bit_stream.h: fields of any width, one after another, lowest bit first.
 * Contract: each call touches BIT_STREAM_PADDING bytes from its position, so that many must follow
 *           the last bit. A writer starts on a zeroed byte, and its fields fit their widths. */
#pragma once
#include "base/little_endian.h"
#include "base/macros.h"

enum { BIT_STREAM_PADDING = 8, NARROW_FIELD = 56 };

struct bit_stream {
    unsigned char *bytes;
    size_t position; /* In bits. */
};

static inline size_t bit_stream_size(const struct bit_stream *stream) {
    return (stream->position + 7) / 8;
}

static inline unsigned bit_width(uint64_t number) {
    return number ? 64 - (unsigned)__builtin_clzll(number) : 0;
}

static inline uint64_t low_bits(uint64_t number, unsigned width) {
    return width < 64 ? number & ((UINT64_C(1) << width) - 1) : number;
}

static inline void bits_put_narrow(struct bit_stream *stream, uint64_t field, unsigned width) {
    unsigned char *at = stream->bytes + stream->position / 8;
    little_endian_store(at, 8, *at | field << stream->position % 8);
    stream->position += width;
}

static inline void bits_put(struct bit_stream *stream, uint64_t field, unsigned width) {
    if (UNLIKELY(width > NARROW_FIELD)) {
        bits_put_narrow(stream, (uint32_t)field, 32);
        field >>= 32;
        width -= 32;
    }
    bits_put_narrow(stream, field, width);
}

/* At least the next NARROW_FIELD bits. */
static inline uint64_t bits_peek(const struct bit_stream *stream) {
    return little_endian_load(stream->bytes + stream->position / 8, 8) >> stream->position % 8;
}

static inline uint64_t bits_get_narrow(struct bit_stream *stream, unsigned width) {
    uint64_t field = bits_peek(stream) & ((UINT64_C(1) << width) - 1);
    stream->position += width;
    return field;
}

static inline uint64_t bits_get(struct bit_stream *stream, unsigned width) {
    if (LIKELY(width <= NARROW_FIELD)) return bits_get_narrow(stream, width);
    uint64_t low = bits_get_narrow(stream, 32);
    return low | bits_get_narrow(stream, width - 32) << 32;
}
