#include "extensions/cuckoo/cuckoo.h"

#include "base/cache.h"
#include "base/murmur.h"
#include "extensions/cuckoo/cuckoo_layer.h"
#include "extensions/sketch/blobs.h"
#include "memory/memory.h"

enum {
    CACHED_SIZE = 256 * 1024, /* A smaller filter is not worth prefetching. */
    MOST_PREFETCHED = 4,      /* Layers. */
    MOST_REFILLED = 32,       /* Layers. Trying them all would make shrinking quadratic. */
    ITEMS_PER_DELETE = 10,    /* A filter with more deletes than that shrinks by itself. */
    LAYERS_PER_COMPACTION = 16,
};

#define MAX_SIZE (UINT64_C(1) << 47) /* So growth does not overflow. */

struct cuckoo_body {
    size_t size;  /* Of all the layers' slots, in bytes. */
    size_t count; /* Of layers. It is behind the header's only while loading. */
    struct cuckoo_header header;
    size_t memory; /* What the layers really take. */
    struct cuckoo_layer layers[];
};

static size_t body_size(size_t layer_count) {
    return sizeof(struct cuckoo_body) + layer_count * sizeof(struct cuckoo_layer);
}

/* Layers */

static struct cuckoo_layer *newest(const struct cuckoo *cuckoo) {
    return &cuckoo->body->layers[cuckoo->body->count - 1];
}

static size_t next_layer_size(const struct cuckoo *cuckoo) {
    const struct cuckoo_header *header = &cuckoo->body->header;
    return cuckoo->body->count ? blob_size(newest(cuckoo)->slots) * header->growth
                               : header->bucket_count * header->bucket_size;
}

/* NULL stands for free slots. */
static bool push_layer(struct cuckoo *cuckoo, const char *slots) {
    size_t size = next_layer_size(cuckoo), bucket_size = cuckoo->body->header.bucket_size;
    struct blob *blob = blob_try_create((struct slice){slots, size});
    if (!blob) return false;
    struct cuckoo_body *body = memory_resize(cuckoo->body, body_size(cuckoo->body->count + 1));
    body->layers[body->count++] = (struct cuckoo_layer){blob, size / bucket_size - 1, bucket_size};
    body->size += size;
    body->memory += blob_memory(blob);
    cuckoo->body = body;
    return true;
}

static bool grow(struct cuckoo *cuckoo, struct cuckoo_limits limits) {
    if (cuckoo->body->count >= MIN(limits.layers, CUCKOO_MAX_LAYERS)) return false;
    if (cuckoo->body->size + next_layer_size(cuckoo) > MIN(limits.size, MAX_SIZE)) return false;
    if (!push_layer(cuckoo, NULL)) return false;
    cuckoo->body->header.layer_count++;
    return true;
}

static void drop_newest(struct cuckoo *cuckoo) {
    cuckoo->body->size -= blob_size(newest(cuckoo)->slots);
    cuckoo->body->memory -= blob_memory(newest(cuckoo)->slots);
    blob_free(newest(cuckoo)->slots);
    cuckoo->body->header.layer_count = --cuckoo->body->count;
}

/* The filter */

static uint64_t power_of_two_from(uint64_t number) {
    return number <= 1 ? number : UINT64_C(2) << (63 - __builtin_clzll(number - 1));
}

bool cuckoo_create(struct cuckoo *cuckoo, struct cuckoo_plan plan, size_t max_size) {
    ASSERT(plan.bucket_size >= 1 && plan.capacity >= plan.bucket_size);
    struct cuckoo_header header = {
        .bucket_count = power_of_two_from(plan.capacity / plan.bucket_size),
        .bucket_size = plan.bucket_size,
        .max_kicks = plan.max_kicks,
        .growth = power_of_two_from(plan.growth),
    };
    cuckoo->body = NEW(struct cuckoo_body, .header = header);
    if (!grow(cuckoo, (struct cuckoo_limits){max_size, 1})) cuckoo_free(cuckoo);
    return cuckoo->body;
}

void cuckoo_free(struct cuckoo *cuckoo) {
    while (cuckoo->body && cuckoo->body->count) drop_newest(cuckoo);
    memory_free(cuckoo->body);
    cuckoo->body = NULL;
}

size_t cuckoo_memory(const struct cuckoo *cuckoo) {
    return memory_size(cuckoo->body) + cuckoo->body->memory;
}

void cuckoo_hash(const struct cuckoo *cuckoo, const struct slice *items, size_t count,
                 uint64_t *hashes) {
    size_t layers =
        cuckoo->body->size > CACHED_SIZE ? MIN(cuckoo->body->count, MOST_PREFETCHED) : 0;
    for (size_t i = 0; i < count; i++) {
        hashes[i] = murmur_64(items[i], 0);
        for (size_t age = 0; age < layers; age++)
            cuckoo_layer_prefetch(newest(cuckoo) - age, cuckoo_tag_of(hashes[i]));
    }
}

static bool add_to_free_slot(struct cuckoo *cuckoo, struct cuckoo_tag tag) {
    for (size_t i = cuckoo->body->count; i-- > 0;)
        if (cuckoo_layer_add(&cuckoo->body->layers[i], tag)) return true;
    return false;
}

static enum cuckoo_result add_to_full_buckets(struct cuckoo *cuckoo, struct cuckoo_tag tag,
                                              struct cuckoo_limits limits) {
    if (limits.needs_free_slot) return CUCKOO_FULL;
    if (cuckoo_layer_kick_in(newest(cuckoo), tag, cuckoo->body->header.max_kicks)) return CUCKOO_OK;
    if (!cuckoo->body->header.growth) return CUCKOO_FULL;
    if (!grow(cuckoo, limits)) return CUCKOO_TOO_LARGE;
    cuckoo_layer_add(newest(cuckoo), tag);
    return CUCKOO_OK;
}

enum cuckoo_result cuckoo_add(struct cuckoo *cuckoo, uint64_t hash, struct cuckoo_limits limits) {
    struct cuckoo_tag tag = cuckoo_tag_of(hash);
    enum cuckoo_result result =
        add_to_free_slot(cuckoo, tag) ? CUCKOO_OK : add_to_full_buckets(cuckoo, tag, limits);
    cuckoo->body->header.items += result == CUCKOO_OK;
    return result;
}

bool cuckoo_contains(const struct cuckoo *cuckoo, uint64_t hash) {
    struct cuckoo_tag tag = cuckoo_tag_of(hash);
    for (size_t i = cuckoo->body->count; i-- > 0;)
        if (cuckoo_layer_contains(&cuckoo->body->layers[i], tag)) return true;
    return false;
}

uint64_t cuckoo_count(const struct cuckoo *cuckoo, uint64_t hash) {
    uint64_t count = 0;
    for (size_t i = 0; i < cuckoo->body->count; i++)
        count += cuckoo_layer_count(&cuckoo->body->layers[i], cuckoo_tag_of(hash));
    return count;
}

/* Drains layers, newest first. Unless it is thorough, it stops at one that it cannot drop. */
static void shrink(struct cuckoo *cuckoo, bool is_thorough) {
    struct cuckoo_body *body = cuckoo->body;
    for (size_t i = body->count - 1; i > 0; i--) {
        bool is_empty = cuckoo_layer_drain(&body->layers[i], body->layers, MIN(i, MOST_REFILLED));
        if (is_empty && i == body->count - 1)
            drop_newest(cuckoo);
        else if (!is_thorough)
            break;
    }
    body->header.deletes = 0;
}

void cuckoo_shrink(struct cuckoo *cuckoo) { shrink(cuckoo, true); }

bool cuckoo_delete(struct cuckoo *cuckoo, uint64_t hash) {
    struct cuckoo_body *body = cuckoo->body;
    size_t untried = body->count;
    while (untried && !cuckoo_layer_delete(&body->layers[untried - 1], cuckoo_tag_of(hash)))
        untried--;
    if (!untried) return false;
    body->header.items -= body->header.items > 0; /* Loaded chunks may hold uncounted ones. */
    body->header.deletes++;
    if (body->count > 1 && body->header.deletes > body->header.items / ITEMS_PER_DELETE)
        shrink(cuckoo, false);
    return true;
}

/* Saving and loading */

struct cuckoo_header cuckoo_header(const struct cuckoo *cuckoo) {
    return cuckoo->body->header;
}

const struct blob *cuckoo_layer(const struct cuckoo *cuckoo, size_t index) {
    return cuckoo->body->layers[index].slots;
}

void cuckoo_overwrite(struct cuckoo *cuckoo, size_t index, size_t offset, struct slice bytes) {
    blob_overwrite(&cuckoo->body->layers[index].slots, offset, bytes);
}

static bool is_within(uint64_t number, uint64_t most) { return number >= 1 && number <= most; }

static bool header_is_valid(struct cuckoo_header header) {
    return is_within(header.layer_count, header.growth ? CUCKOO_MAX_LAYERS : 1) &&
           is_within(header.bucket_count, MAX_SIZE) &&
           is_within(header.bucket_size, CUCKOO_MAX_BUCKET_SIZE) &&
           is_within(header.max_kicks, CUCKOO_MAX_KICKS) && header.growth <= CUCKOO_MAX_GROWTH &&
           header.bucket_count == power_of_two_from(header.bucket_count) &&
           header.growth == power_of_two_from(header.growth);
}

size_t cuckoo_size_for(struct cuckoo_header header) {
    if (!header_is_valid(header)) return SIZE_MAX;
    size_t size = 0, layer_size = header.bucket_count * header.bucket_size;
    for (size_t i = 0; i < header.layer_count; i++, layer_size *= header.growth)
        if ((size += layer_size) > MAX_SIZE) return SIZE_MAX;
    return size;
}

bool cuckoo_load_header(struct cuckoo *cuckoo, struct cuckoo_header header) {
    if (cuckoo_size_for(header) == SIZE_MAX) return false;
    cuckoo->body = NEW(struct cuckoo_body, .header = header);
    return true;
}

bool cuckoo_load_layer(struct cuckoo *cuckoo, struct slice slots) {
    ASSERT(cuckoo->body->count < cuckoo->body->header.layer_count);
    return (!slots.data || slots.size == next_layer_size(cuckoo)) && push_layer(cuckoo, slots.data);
}

/* As a value */

static const struct cuckoo_body *body_of(union value value) { return value.body; }

static const char *op_encoding(union value value) { return "raw"; }
static void op_free(union value value) { cuckoo_free(&(struct cuckoo){value.body}); }
static size_t op_length(union value value) { return body_of(value)->header.items; }
static size_t op_memory(union value value) { return cuckoo_memory(&(struct cuckoo){value.body}); }

static size_t op_blocks(union value value) {
    return 1 + body_of(value)->count + blocks_in_bytes(body_of(value)->size);
}

static union value op_copy(union value value) {
    struct cuckoo_body *copy = memory_copy(value.body, body_size(body_of(value)->count));
    copy->memory = 0;
    for (struct cuckoo_layer *layer = copy->layers; layer < copy->layers + copy->count; layer++) {
        layer->slots = blob_copy(layer->slots);
        copy->memory += blob_memory(layer->slots);
    }
    return (union value){copy};
}

static union value op_twin(union value value) {
    struct cuckoo_body *twin = memory_copy(value.body, body_size(body_of(value)->count));
    for (size_t i = 0; i < twin->count; i++)
        twin->layers[i].slots = blob_twin(twin->layers[i].slots);
    return (union value){twin};
}

static bool op_compact(union value *value, struct value_cursor *cursor) {
    struct cuckoo_body *body = value->body = memory_compact(value->body);
    for (int i = 0; i < LAYERS_PER_COMPACTION && cursor->major < body->count; i++) {
        struct cuckoo_layer *layer = &body->layers[cursor->major++];
        layer->slots = blob_compact(layer->slots);
    }
    return cursor->major < body->count;
}

static bool op_prefetch(union value value, struct slice member, unsigned step) {
    const struct cuckoo *cuckoo = &(struct cuckoo){value.body};
    if (step > 0) {
        cuckoo_hash(cuckoo, &member, 1, &(uint64_t){0});
        return false;
    }
    cache_fetch(newest(cuckoo));
    return member.data && cuckoo->body->size > CACHED_SIZE;
}

const struct value_ops cuckoo_ops = {
    .name = "MBbloomCF",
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
