/* cuckoo.h: a scalable cuckoo filter, whose items land in the same slots as in Redis.
 *
 * It is a stack of layers of buckets, and each slot of a bucket is one byte: a fingerprint, or 0.
 * An item has two buckets in each layer, and either one leads to the other by way of the
 * fingerprint. If all are full, fingerprints in the newest layer are kicked to their other buckets
 * to make room. If that fails, the filter gets another layer.
 * Contract:  an added item is found until it, or one that was never added, is deleted. Nothing
 *            depends on chance. A zeroed handle is no filter. A call that fails changes nothing.
 * Ownership: everything passed in is copied.
 * Threads:   no locking inside. */
#pragma once
#include "types/value.h"

VALUE_HANDLE(cuckoo);

extern const struct value_ops cuckoo_ops;

enum {
    CUCKOO_MAX_CAPACITY = 1 << 30, /* Of a new filter. */
    CUCKOO_MAX_BUCKET_SIZE = 255,
    CUCKOO_MAX_KICKS = 65535,
    CUCKOO_MAX_GROWTH = 32768,
    CUCKOO_MAX_LAYERS = 65535,
};

/* The number of buckets and the growth are rounded up to powers of two. */
struct cuckoo_plan {
    uint64_t capacity; /* At least a bucket's size. */
    uint64_t bucket_size, max_kicks;
    uint64_t growth; /* How many times larger each layer is than the last. 0 never adds one. */
};

/* How far an add may go to make room. */
struct cuckoo_limits {
    size_t size, layers;
    bool needs_free_slot; /* It may neither kick nor grow. */
};

enum cuckoo_result {
    CUCKOO_OK,
    CUCKOO_FULL,      /* The filter does not scale, or the add needed a free slot. */
    CUCKOO_TOO_LARGE, /* For a limit, or for the memory that there is. */
};

bool cuckoo_create(struct cuckoo *cuckoo, struct cuckoo_plan plan, size_t max_size);
void cuckoo_free(struct cuckoo *cuckoo);
size_t cuckoo_memory(const struct cuckoo *cuckoo);

/* Hashes items for the calls below, and starts to fetch their buckets. */
void cuckoo_hash(const struct cuckoo *cuckoo, const struct slice *items, size_t count,
                 uint64_t *hashes);
enum cuckoo_result cuckoo_add(struct cuckoo *cuckoo, uint64_t hash, struct cuckoo_limits limits);
bool cuckoo_contains(const struct cuckoo *cuckoo, uint64_t hash);
uint64_t cuckoo_count(const struct cuckoo *cuckoo, uint64_t hash);
bool cuckoo_delete(struct cuckoo *cuckoo, uint64_t hash); /* One copy. It may also shrink. */

/* Moves fingerprints to free slots in older layers, and drops the newest if that empties them. */
void cuckoo_shrink(struct cuckoo *cuckoo);

/* Saving and loading. The header lists its fields in the order of an RDB file. */

struct cuckoo_header {
    uint64_t layer_count, bucket_count; /* The buckets are those of the first layer. */
    uint64_t items, deletes;            /* The deletes are those since it last shrank. */
    uint64_t bucket_size, max_kicks, growth;
};

struct cuckoo_header cuckoo_header(const struct cuckoo *cuckoo);
const struct blob *cuckoo_layer(const struct cuckoo *cuckoo, size_t index); /* Oldest first. */
void cuckoo_overwrite(struct cuckoo *cuckoo, size_t index, size_t offset, struct slice bytes);

/* The bytes of all layers, or SIZE_MAX if the header makes no sense. */
size_t cuckoo_size_for(struct cuckoo_header header);

/* Loading starts from a zeroed handle, and takes the header and then each of its layers. Nothing is
 * trusted, and after a failure the caller frees the filter. A layer whose `data` is NULL is empty,
 * whatever its `size`. */
bool cuckoo_load_header(struct cuckoo *cuckoo, struct cuckoo_header header);
bool cuckoo_load_layer(struct cuckoo *cuckoo, struct slice slots);
