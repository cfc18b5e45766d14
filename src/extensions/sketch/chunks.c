#include "extensions/sketch/chunks.h"

enum { MAX_CHUNK_SIZE = 1 << 20 }; /* No server can be set to refuse an argument of this size. */

/* Finds the `size` bytes that lie `offset` bytes into the layers. */
static struct chunk_place place_at(struct layers layers, uint64_t offset, size_t size) {
    for (size_t i = 0; i < layers.count; i++) {
        size_t layer_size = layers.bytes(layers.filter, i).size;
        if (offset < layer_size)
            return (struct chunk_place){size <= layer_size - offset ? CHUNK_FITS : CHUNK_TOO_LONG,
                                        i, offset};
        offset -= layer_size;
    }
    return (struct chunk_place){CHUNK_PAST_END};
}

struct slice chunk_after(struct layers layers, int64_t cursor) {
    struct chunk_place place = chunk_place_of(layers, cursor, 0);
    if (place.fit != CHUNK_FITS) return S("");
    struct slice rest = slice_skip(layers.bytes(layers.filter, place.layer), place.offset);
    return slice_head(rest, MAX_CHUNK_SIZE);
}

struct chunk_place chunk_place_of(struct layers layers, int64_t cursor, size_t size) {
    if (cursor < DESCRIPTION_CURSOR + (int64_t)size)
        return (struct chunk_place){CHUNK_BEFORE_START};
    return place_at(layers, (uint64_t)cursor - DESCRIPTION_CURSOR - size, size);
}
