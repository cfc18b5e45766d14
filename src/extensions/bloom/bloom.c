#include "extensions/bloom/bloom.h"

#include <math.h>

#include "base/cache.h"
#include "base/murmur.h"
#include "extensions/sketch/blobs.h"
#include "memory/memory.h"

enum {
    MAX_HASHES = 1100,        /* The smallest error rate that a double holds needs 1,075. */
    UNUSED_GROWTH = 2,        /* What Redis saves for a filter that does not scale. */
    CACHED_SIZE = 256 * 1024, /* A smaller filter is not worth prefetching. */
    MOST_PREFETCHED = 12,     /* Of an item's bits in one layer. */
    LAYERS_PER_COMPACTION = 16,
};

#define MAX_LAYER_CAPACITY (UINT64_C(1) << 48) /* So sums and growth do not overflow. */

struct bloom_body {
    struct bloom_header header;
    size_t size;  /* Of all the layers' bits, in bytes. */
    size_t count; /* Of layers. It is behind the header's only while loading. */
    struct bloom_layer layers[];
};

/* Layers */

static struct bloom_probes probes_of(const struct bloom_body *body, struct slice item) {
    if (body->header.options & BLOOM_HASH_64) {
        uint64_t first = murmur_64(item, 0xc6a4a7935bd1e995);
        return (struct bloom_probes){first, murmur_64(item, first)};
    }
    uint32_t first = murmur_32(item, 0x9747b28c);
    return (struct bloom_probes){first, murmur_32(item, first)};
}

static uint64_t probed_bits(const struct bloom_layer *layer) {
    return layer->log2_bits ? UINT64_C(1) << layer->log2_bits : layer->bit_count;
}

static uint64_t probed_bit(const struct bloom_layer *layer, struct bloom_probes probes,
                           uint64_t index) {
    return divisor_remainder(layer->probed_bits, probes.first + index * probes.stride);
}

static void layer_prefetch(const struct bloom_layer *layer, struct bloom_probes probes,
                           uint64_t most) {
    for (uint64_t i = 0; i < MIN(layer->hash_count, most); i++)
        cache_fetch(layer->bits.data + probed_bit(layer, probes, i) / 8);
}

static bool layer_contains(const struct bloom_layer *layer, struct bloom_probes probes) {
    for (uint64_t i = 0; i < layer->hash_count; i++) {
        uint64_t bit = probed_bit(layer, probes, i);
        if (!((uint8_t)layer->bits.data[bit / 8] >> bit % 8 & 1)) return false;
    }
    return true;
}

static void layer_add(struct bloom_layer *layer, struct bloom_probes probes) {
    for (uint64_t i = 0; i < layer->hash_count; i++) {
        uint64_t bit = probed_bit(layer, probes, i);
        uint8_t *bytes = (uint8_t *)blob_edit(&layer->blob, bit / 8, 1);
        bytes[bit / 8] |= 1 << bit % 8;
    }
    layer->items++;
}

static bool push_layer(struct bloom *bloom, struct bloom_layer layer) {
    layer.blob = blob_try_create(layer.bits);
    if (!layer.blob) return false;
    /* The blob is never shared or resized, so edits leave its bytes where they are. */
    layer.bits = blob_slice(layer.blob);
    layer.probed_bits = divisor_of(probed_bits(&layer));

    size_t count = bloom->body->count + 1;
    bloom->body = memory_resize(bloom->body, sizeof *bloom->body + count * sizeof layer);
    bloom->body->layers[bloom->body->count++] = layer;
    bloom->body->size += layer.bits.size;
    return true;
}

/* Adds the smallest layer that keeps to an error rate, in whole 64-bit words. */
static bool grow(struct bloom *bloom, struct bloom_plan plan, size_t max_size) {
    if (bloom->body->count == BLOOM_MAX_LAYERS || plan.capacity > MAX_LAYER_CAPACITY) return false;
    struct bloom_density density = bloom_density_for(plan.sizing, plan.error_rate);
    double size = 8 * ceil(fmax(floor((double)plan.capacity * density.bits_per_item), 1) / 64);
    if (size + (double)bloom->body->size > (double)max_size) return false;

    struct bloom_layer layer = {
        .capacity = plan.capacity,
        .error_rate = plan.error_rate,
        .hash_count = density.hash_count,
        .bits_per_item = density.bits_per_item,
        .bit_count = 8 * (uint64_t)size,
        .bits.size = (size_t)size,
    };
    if (!push_layer(bloom, layer)) return false;
    bloom->body->header.layer_count++;
    return true;
}

/* The filter */

enum bloom_result bloom_create(struct bloom *bloom, struct bloom_plan plan, size_t max_size) {
    unsigned options = BLOOM_UNROUNDED | BLOOM_HASH_64 | (plan.growth ? 0 : BLOOM_NON_SCALING);
    bloom->body = NEW(struct bloom_body,
                      .header = {.options = options, .growth = plan.growth ?: UNUSED_GROWTH});
    if (plan.growth) plan.error_rate /= 2;
    if (grow(bloom, plan, max_size)) return BLOOM_OK;
    bloom_free(bloom);
    return BLOOM_TOO_LARGE;
}

void bloom_free(struct bloom *bloom) {
    for (size_t i = 0; bloom->body && i < bloom->body->count; i++)
        blob_free(bloom->body->layers[i].blob);
    memory_free(bloom->body);
    bloom->body = NULL;
}

static struct bloom_layer *newest(const struct bloom *bloom) {
    return &bloom->body->layers[bloom->body->count - 1];
}

/* An add sets all its bits in the newest layer. In a full one, half of all bits are clear, so two
 * probes mostly show that an item is not there. */
static void prefetch(const struct bloom *bloom, struct bloom_probes item) {
    const struct bloom_layer *layer = newest(bloom);
    layer_prefetch(layer, item, MOST_PREFETCHED);
    while (layer > bloom->body->layers && (--layer)->bits.size > CACHED_SIZE)
        layer_prefetch(layer, item, 2);
}

void bloom_hash(const struct bloom *bloom, const struct slice *items, size_t count,
                struct bloom_probes *probes) {
    for (size_t i = 0; i < count; i++) {
        probes[i] = probes_of(bloom->body, items[i]);
        if (bloom->body->size > CACHED_SIZE) prefetch(bloom, probes[i]);
    }
}

bool bloom_contains(const struct bloom *bloom, struct bloom_probes item) {
    for (size_t i = bloom->body->count; i-- > 0;) /* The newest layer is the largest. */
        if (layer_contains(&bloom->body->layers[i], item)) return true;
    return false;
}

static struct bloom_plan next_layer_plan(const struct bloom *bloom) {
    const struct bloom_layer *last = newest(bloom);
    return (struct bloom_plan){.error_rate = last->error_rate / 2,
                               .capacity = last->capacity * bloom->body->header.growth,
                               .sizing = bloom_sizing_of(last->error_rate, last->bits_per_item)};
}

enum bloom_result bloom_add(struct bloom *bloom, struct bloom_probes item, size_t max_size) {
    if (bloom_contains(bloom, item)) return BLOOM_PRESENT;
    if (newest(bloom)->items >= newest(bloom)->capacity) {
        if (bloom->body->header.options & BLOOM_NON_SCALING) return BLOOM_FULL;
        if (!grow(bloom, next_layer_plan(bloom), max_size)) return BLOOM_TOO_LARGE;
    }
    layer_add(newest(bloom), item);
    bloom->body->header.items++;
    return BLOOM_OK;
}

uint64_t bloom_capacity(const struct bloom *bloom) {
    uint64_t capacity = 0;
    for (size_t i = 0; i < bloom->body->count; i++) capacity += bloom->body->layers[i].capacity;
    return capacity;
}

size_t bloom_memory(const struct bloom *bloom) {
    return memory_size(bloom->body) + bloom->body->size;
}

/* Saving and loading */

struct bloom_header bloom_header(const struct bloom *bloom) {
    return bloom->body ? bloom->body->header : (struct bloom_header){0};
}

const struct bloom_layer *bloom_layer(const struct bloom *bloom, size_t index) {
    return &bloom->body->layers[index];
}

void bloom_overwrite(struct bloom *bloom, size_t index, size_t offset, struct slice bytes) {
    blob_overwrite(&bloom->body->layers[index].blob, offset, bytes);
}

static bool free_unless(struct bloom *bloom, bool valid) {
    if (!valid) bloom_free(bloom);
    return valid;
}

bool bloom_load_header(struct bloom *bloom, struct bloom_header header) {
    const uint64_t known_options = BLOOM_UNROUNDED | BLOOM_HASH_64 | BLOOM_NON_SCALING;
    if (header.layer_count < 1 || header.layer_count > BLOOM_MAX_LAYERS) return false;
    if (header.options & ~known_options || header.growth > BLOOM_MAX_GROWTH) return false;
    if (header.growth == 0 && !(header.options & BLOOM_NON_SCALING)) return false;
    header.growth = header.growth ?: UNUSED_GROWTH;
    bloom->body = NEW(struct bloom_body, .header = header);
    return true;
}

static bool layer_is_valid(const struct bloom_layer *layer) {
    return layer->capacity >= 1 && layer->capacity <= MAX_LAYER_CAPACITY &&
           layer->items <= layer->capacity && layer->error_rate > 0 && layer->error_rate < 1 &&
           layer->hash_count >= 1 && layer->hash_count <= MAX_HASHES && layer->bits_per_item > 0 &&
           isfinite(layer->bits_per_item) && layer->bit_count >= 1 && layer->log2_bits < 64 &&
           probed_bits(layer) <= layer->bit_count &&
           (layer->bit_count - 1) / 8 < layer->bits.size &&
           layer->bits.size <= layer->bit_count / 8 + 8;
}

bool bloom_load_layer(struct bloom *bloom, const struct bloom_layer *layer) {
    bool expected = bloom->body && bloom->body->count < bloom->body->header.layer_count;
    if (!free_unless(bloom, expected && layer_is_valid(layer) && push_layer(bloom, *layer)))
        return false;
    newest(bloom)->bits_per_item =
        bloom_mended_bits_per_item(layer->error_rate, layer->bits_per_item);
    return true;
}

bool bloom_load_end(struct bloom *bloom) {
    const struct bloom_body *body = bloom->body;
    if (!body) return false;
    uint64_t items = 0;
    for (size_t i = 0; i < body->count; i++) items += body->layers[i].items;
    return free_unless(bloom,
                       body->count == body->header.layer_count && items == body->header.items);
}

static const struct bloom_body *body_of(union value value) { return value.body; }

static const char *op_encoding(union value value) { return "raw"; }
static void op_free(union value value) { bloom_free(&(struct bloom){value.body}); }
static size_t op_length(union value value) { return body_of(value)->header.items; }
static size_t op_memory(union value value) { return bloom_memory(&(struct bloom){value.body}); }

static size_t op_blocks(union value value) {
    return 1 + body_of(value)->count + blocks_in_bytes(body_of(value)->size);
}

static struct bloom_body *copy_body(const struct bloom_body *body) {
    return memory_copy(body, sizeof *body + body->count * sizeof *body->layers);
}

static union value op_copy(union value value) {
    struct bloom_body *copy = copy_body(value.body);
    for (struct bloom_layer *layer = copy->layers; layer < copy->layers + copy->count; layer++) {
        layer->blob = blob_create(layer->bits);
        layer->bits = blob_slice(layer->blob);
    }
    return (union value){copy};
}

static union value op_twin(union value value) {
    struct bloom_body *twin = copy_body(value.body);
    for (struct bloom_layer *layer = twin->layers; layer < twin->layers + twin->count; layer++) {
        layer->blob = blob_twin(layer->blob);
        layer->bits.data = NULL;
    }
    return (union value){twin};
}

static bool op_compact(union value *value, struct value_cursor *cursor) {
    struct bloom_body *body = value->body = memory_compact(value->body);
    for (int i = 0; i < LAYERS_PER_COMPACTION && cursor->major < body->count; i++) {
        struct bloom_layer *layer = &body->layers[cursor->major++];
        layer->blob = blob_compact(layer->blob);
        layer->bits = blob_slice(layer->blob);
    }
    return cursor->major < body->count;
}

static bool op_prefetch(union value value, struct slice member, unsigned step) {
    const struct bloom *bloom = &(struct bloom){value.body};
    if (step > 0) {
        prefetch(bloom, probes_of(bloom->body, member));
        return false;
    }
    cache_fetch(newest(bloom));
    cache_fetch_rest(newest(bloom), sizeof(struct bloom_layer));
    return member.data && bloom->body->size > CACHED_SIZE;
}

const struct value_ops bloom_ops = {
    .name = "MBbloom--",
    .encoding = op_encoding,
    .free = op_free,
    .copy = op_copy,
    .length = op_length,
    .blocks = op_blocks,
    .memory = op_memory,
    .twin = op_twin,
    .compact = op_compact,
    .prefetch = op_prefetch,
};
