/* A description is little-endian, with these sizes in bytes:
 *
 *     items 8 | layers 4 | options 4 | growth 4
 *     then for each layer: bytes 8 | bits 8 | items 8 | error rate 8 | bits per item 8 |
 *                          hashes 4 | capacity 8 | log2 of bits 1 */
#include "extensions/bloom/bloom_chunks.h"

enum { HEADER_SIZE = 20, LAYER_SIZE = 53 };

union real {
    double value;
    uint64_t bits;
};

void bloom_describe(const struct bloom *bloom, struct buffer *description) {
    struct bloom_header header = bloom_header(bloom);
    description_put(description, 8, header.items);
    description_put(description, 4, header.layer_count);
    description_put(description, 4, header.options);
    description_put(description, 4, header.growth);
    for (size_t i = 0; i < header.layer_count; i++) {
        const struct bloom_layer *layer = bloom_layer(bloom, i);
        description_put(description, 8, layer->bits.size);
        description_put(description, 8, layer->bit_count);
        description_put(description, 8, layer->items);
        description_put(description, 8, (union real){layer->error_rate}.bits);
        description_put(description, 8, (union real){layer->bits_per_item}.bits);
        description_put(description, 4, layer->hash_count);
        description_put(description, 8, layer->capacity);
        description_put(description, 1, layer->log2_bits);
    }
}

static struct bloom_layer take_layer(struct slice *rest) {
    struct bloom_layer layer = {.bits.size = description_take(rest, 8)};
    layer.bit_count = description_take(rest, 8);
    layer.items = description_take(rest, 8);
    layer.error_rate = (union real){.bits = description_take(rest, 8)}.value;
    layer.bits_per_item = (union real){.bits = description_take(rest, 8)}.value;
    layer.hash_count = description_take(rest, 4);
    layer.capacity = description_take(rest, 8);
    layer.log2_bits = description_take(rest, 1);
    return layer;
}

static bool layers_fit(struct slice layers, size_t room) {
    while (layers.size)
        if (__builtin_sub_overflow(room, take_layer(&layers).bits.size, &room)) return false;
    return true;
}

bool bloom_from_description(struct bloom *bloom, struct slice description, size_t max_size) {
    if (description.size < HEADER_SIZE) return false;
    struct bloom_header header = {.items = description_take(&description, 8)};
    header.layer_count = description_take(&description, 4);
    header.options = description_take(&description, 4);
    header.growth = description_take(&description, 4);
    if (description.size != header.layer_count * LAYER_SIZE) return false;
    if (!layers_fit(description, max_size) || !bloom_load_header(bloom, header)) return false;
    while (description.size) {
        struct bloom_layer layer = take_layer(&description);
        if (!bloom_load_layer(bloom, &layer)) return false;
    }
    return bloom_load_end(bloom);
}

static struct slice bits_of(const void *bloom, size_t index) {
    return bloom_layer(bloom, index)->bits;
}

static struct layers layers_of(const struct bloom *bloom) {
    return (struct layers){bloom, bloom_header(bloom).layer_count, bits_of};
}

struct slice bloom_chunk_after(const struct bloom *bloom, int64_t cursor) {
    return chunk_after(layers_of(bloom), cursor);
}

enum chunk_fit bloom_put_chunk(struct bloom *bloom, int64_t cursor, struct slice chunk) {
    struct chunk_place place = chunk_place_of(layers_of(bloom), cursor, chunk.size);
    if (place.fit == CHUNK_FITS) bloom_overwrite(bloom, place.layer, place.offset, chunk);
    return place.fit;
}
