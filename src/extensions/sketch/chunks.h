/* chunks.h: a filter as a series of chunks, for SCANDUMP and LOADCHUNK.
 * The first chunk describes the filter, and the others hold the bytes of its layers. Each comes
 * with a cursor: 1, plus the bytes of layers up to the chunk's end. No chunk spans two layers.
 * Contract: cursors are not trusted. */
#pragma once
#include "base/little_endian.h"
#include "memory/buffer.h"

enum { DESCRIPTION_CURSOR = 1 };

struct layers {
    const void *filter;
    size_t count;
    struct slice (*bytes)(const void *filter, size_t index);
};

struct slice chunk_after(struct layers layers, int64_t cursor); /* Empty if there is none. */

enum chunk_fit { CHUNK_FITS, CHUNK_BEFORE_START, CHUNK_PAST_END, CHUNK_TOO_LONG };

struct chunk_place {
    enum chunk_fit fit;
    size_t layer, offset; /* If it fits. */
};

struct chunk_place chunk_place_of(struct layers layers, int64_t cursor, size_t size);

/* A description's fields are little-endian numbers. */

static inline void description_put(struct buffer *out, size_t size, uint64_t value) {
    little_endian_store(buffer_reserve(out, size), size, value);
    out->size += size;
}

static inline uint64_t description_take(struct slice *rest, size_t size) {
    uint64_t value = little_endian_load(rest->data, size);
    *rest = slice_skip(*rest, size);
    return value;
}
