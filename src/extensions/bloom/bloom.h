/* bloom.h: a scalable Bloom filter, with the hashes and saved fields of RedisBloom's.
 *
 * It is a stack of layers, each a plain Bloom filter. Items go into the newest. When that is full,
 * a larger one with half its error rate is added, so the rates sum to less than the one asked for.
 * Contract:  an added item is always found. A zeroed handle is no filter.
 *            A filter without items is not the empty value. No call lets the layers' bits pass
 *            its `max_size` bytes in all, and each checks that before it allocates.
 * Ownership: everything passed in is copied.
 * Threads:   no locking inside. */
#pragma once
#include "extensions/bloom/bloom_sizing.h"
#include "extensions/sketch/divisor.h"
#include "types/value.h"

VALUE_HANDLE(bloom);

extern const struct value_ops bloom_ops;

enum {
    BLOOM_MAX_CAPACITY = 1 << 30, /* Of a new filter. */
    BLOOM_MAX_GROWTH = 32768,
    BLOOM_MAX_LAYERS = 1024,
};

enum bloom_result {
    BLOOM_OK,
    BLOOM_PRESENT,   /* The item seems to be there already. */
    BLOOM_FULL,      /* The filter does not scale. */
    BLOOM_TOO_LARGE, /* For a limit, or for the memory that there is. */
};

struct bloom_plan {
    double error_rate; /* Above 0 and below 1. */
    uint64_t capacity; /* At least 1. */
    uint64_t growth;   /* How many times larger each layer is than the last. 0 never adds one. */
    enum bloom_sizing sizing;
};

enum bloom_result bloom_create(struct bloom *bloom, struct bloom_plan plan, size_t max_size);
void bloom_free(struct bloom *bloom);
uint64_t bloom_capacity(const struct bloom *bloom);
size_t bloom_memory(const struct bloom *bloom);

/* An item's hashes. Its probe i is at bit `first + i * stride`, modulo a layer's size. */
struct bloom_probes {
    uint64_t first, stride;
};

/* Hashes items, and starts to fetch the bits that will decide about most of them. */
void bloom_hash(const struct bloom *bloom, const struct slice *items, size_t count,
                struct bloom_probes *probes);
enum bloom_result bloom_add(struct bloom *bloom, struct bloom_probes item, size_t max_size);
bool bloom_contains(const struct bloom *bloom, struct bloom_probes item);

/* Saving and loading. Both structs list their fields in the order of an RDB file. */

enum bloom_option {
    BLOOM_UNROUNDED = 1 << 0, /* Layers are not rounded up to a power of two. */
    BLOOM_HASH_64 = 1 << 2,
    BLOOM_NON_SCALING = 1 << 3,
};

struct bloom_header {
    uint64_t items, layer_count, options, growth;
};

struct bloom_layer {
    uint64_t capacity;
    double error_rate;
    uint64_t hash_count;
    double bits_per_item;
    uint64_t bit_count;
    uint64_t log2_bits; /* Zero, unless the layer was rounded up to a power of two. */
    struct slice bits;  /* In a twin, only the size. */
    uint64_t items;

    /* These are not saved, and loading ignores them. */
    struct blob *blob; /* Where the bits lie. */
    struct divisor probed_bits;
};

struct bloom_header bloom_header(const struct bloom *bloom); /* All zero for a zeroed handle. */
const struct bloom_layer *bloom_layer(const struct bloom *bloom, size_t index); /* Oldest first. */
void bloom_overwrite(struct bloom *bloom, size_t index, size_t offset, struct slice bytes);

/* Loading starts from a zeroed handle, and takes the header and then each of its layers. No field
 * is trusted. If one makes no sense or memory is short, the call frees the filter and fails.
 * A layer whose `bits.data` is NULL gets `bits.size` zeros. */
bool bloom_load_header(struct bloom *bloom, struct bloom_header header);
bool bloom_load_layer(struct bloom *bloom, const struct bloom_layer *layer);
bool bloom_load_end(struct bloom *bloom);
