/* A description is little-endian, with these sizes in bytes:
 *
 *     items 8 | layers 4 | options 4 | growth 4
 *     then for each layer: bytes 8 | bits 8 | items 8 | error rate 8 | bits per item 8 |
 *                          hashes 4 | capacity 8 | log2 of bits 1 */
#include "extensions/bloom/bloom_chunks.h"

#include "base/little_endian.h"

enum {
    HEADER_SIZE = 20,
    LAYER_SIZE = 53,
    MAX_CHUNK_SIZE = 1 << 20, /* No server can be set to refuse an argument of this size. */
};

union real {
    double value;
    uint64_t bits;
};

static void put(struct buffer *out, size_t size, uint64_t value) {
    little_endian_store(buffer_reserve(out, size), size, value);
    out->size += size;
}

static uint64_t take(struct slice *rest, size_t size) {
    uint64_t value = little_endian_load(rest->data, size);
    *rest = slice_skip(*rest, size);
    return value;
}

void bloom_describe(const struct bloom *bloom, struct buffer *description) {
    struct bloom_header header = bloom_header(bloom);
    put(description, 8, header.items);
    put(description, 4, header.layer_count);
    put(description, 4, header.options);
    put(description, 4, header.growth);
    for (size_t i = 0; i < header.layer_count; i++) {
        const struct bloom_layer *layer = bloom_layer(bloom, i);
        put(description, 8, layer->bits.size);
        put(description, 8, layer->bit_count);
        put(description, 8, layer->items);
        put(description, 8, (union real){layer->error_rate}.bits);
        put(description, 8, (union real){layer->bits_per_item}.bits);
        put(description, 4, layer->hash_count);
        put(description, 8, layer->capacity);
        put(description, 1, layer->log2_bits);
    }
}

static struct bloom_layer take_layer(struct slice *rest) {
    struct bloom_layer layer = {.bits.size = take(rest, 8)};
    layer.bit_count = take(rest, 8);
    layer.items = take(rest, 8);
    layer.error_rate = (union real){.bits = take(rest, 8)}.value;
    layer.bits_per_item = (union real){.bits = take(rest, 8)}.value;
    layer.hash_count = take(rest, 4);
    layer.capacity = take(rest, 8);
    layer.log2_bits = take(rest, 1);
    return layer;
}

static bool layers_fit(struct slice layers, size_t room) {
    while (layers.size)
        if (__builtin_sub_overflow(room, take_layer(&layers).bits.size, &room)) return false;
    return true;
}

bool bloom_from_description(struct bloom *bloom, struct slice description, size_t max_size) {
    if (description.size < HEADER_SIZE) return false;
    struct bloom_header header = {.items = take(&description, 8)};
    header.layer_count = take(&description, 4);
    header.options = take(&description, 4);
    header.growth = take(&description, 4);
    if (description.size != header.layer_count * LAYER_SIZE) return false;
    if (!layers_fit(description, max_size) || !bloom_load_header(bloom, header)) return false;
    while (description.size) {
        struct bloom_layer layer = take_layer(&description);
        if (!bloom_load_layer(bloom, &layer)) return false;
    }
    return bloom_load_end(bloom);
}

struct place {
    size_t layer, offset;
    struct slice rest; /* The bits from there to the end of the layer. */
};

static struct place place_after(const struct bloom *bloom, int64_t cursor) {
    if (cursor < BLOOM_DESCRIPTION_CURSOR) return (struct place){.rest = S("")};
    uint64_t offset = cursor - BLOOM_DESCRIPTION_CURSOR;
    for (size_t i = 0; i < bloom_header(bloom).layer_count; i++) {
        struct slice bits = bloom_layer(bloom, i)->bits;
        if (offset < bits.size) return (struct place){i, offset, slice_skip(bits, offset)};
        offset -= bits.size;
    }
    return (struct place){.rest = S("")};
}

struct slice bloom_chunk_after(const struct bloom *bloom, int64_t cursor) {
    return slice_head(place_after(bloom, cursor).rest, MAX_CHUNK_SIZE);
}

bool bloom_put_chunk(struct bloom *bloom, int64_t cursor, struct slice chunk) {
    if (cursor < 0) return false;
    struct place place = place_after(bloom, cursor - (int64_t)chunk.size);
    if (place.rest.size == 0 || chunk.size > place.rest.size) return false;
    bloom_overwrite(bloom, place.layer, place.offset, chunk);
    return true;
}
