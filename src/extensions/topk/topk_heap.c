#include "extensions/topk/topk_heap.h"

#include <stdlib.h>

#include "base/hashing.h"
#include "extensions/sketch/blobs.h"
#include "memory/memory.h"

enum { DEAD_BYTES_PER_PLACE = 8 }; /* Allowed anyway, since a rewrite visits every place. */

/* A blob's bytes are not aligned for this. */
struct __attribute__((packed, may_alias)) place {
    uint64_t name_at;
    uint32_t name_size, count;
    uint32_t hash, slot; /* Its name's hash, and where it is in the index. */
};

static const struct place *places_of(const struct topk_heap *heap) {
    return (const struct place *)blob_slice(heap->places).data;
}

static struct place *edit_place(struct topk_heap *heap, size_t at) {
    size_t size = sizeof(struct place);
    return (struct place *)blob_edit(&heap->places, at * size, size) + at;
}

static struct topk_item item_in(const struct place *place, struct slice names) {
    return (struct topk_item){{names.data + place->name_at, place->name_size}, place->count};
}

static struct topk_item item_at(const struct topk_heap *heap, size_t at) {
    return item_in(&places_of(heap)[at], blob_slice(heap->names));
}

/* The index probes linearly, and is at most half full. */

static size_t slots_for(size_t k) { return (size_t)2 << (63 - __builtin_clzll(2 * k - 1)); }
static size_t index_size(size_t k) { return slots_for(k) * sizeof(uint32_t); }

static uint32_t next_slot(const struct topk_heap *heap, uint32_t slot) {
    return (slot + 1) & heap->index_mask;
}

/* The slot that has a name, or else the free one that would. */
static uint32_t find_slot(const struct topk_heap *heap, struct slice name, uint32_t hash) {
    uint32_t slot = hash & heap->index_mask;
    for (; heap->index[slot]; slot = next_slot(heap, slot)) {
        size_t at = heap->index[slot] - 1;
        if (places_of(heap)[at].hash == hash && slice_equal(item_at(heap, at).name, name)) break;
    }
    return slot;
}

/* Closes the gap with any later entries whose search passes through it. */
static void free_slot(struct topk_heap *heap, uint32_t gap) {
    for (uint32_t slot = next_slot(heap, gap); heap->index[slot]; slot = next_slot(heap, slot)) {
        size_t at = heap->index[slot] - 1;
        uint32_t probes = (slot - places_of(heap)[at].hash) & heap->index_mask;
        if (probes < ((slot - gap) & heap->index_mask)) continue;
        heap->index[gap] = heap->index[slot];
        edit_place(heap, at)->slot = gap;
        gap = slot;
    }
    heap->index[gap] = 0;
}

/* Names */

static void drop_dead_names(struct topk_heap *heap) {
    size_t size = blob_size(heap->names) - heap->dead_bytes, end = 0;
    if (heap->dead_bytes <= size + (size_t)heap->k * DEAD_BYTES_PER_PLACE) return;
    struct blob *names = NULL;
    if (!blob_resize(&names, size)) return;
    for (size_t at = 0; at < heap->k; at++) {
        struct slice name = item_at(heap, at).name;
        blob_overwrite(&names, end, name);
        edit_place(heap, at)->name_at = end;
        end += name.size;
    }
    ASSERT(end == size);
    blob_free(heap->names);
    heap->names = names;
    heap->dead_bytes = 0;
}

/* Stores the name of an item that is not in the heap, and finds it a slot. */
static struct place admit(struct topk_heap *heap, struct topk_item item, uint32_t hash) {
    size_t end = blob_size(heap->names);
    REQUIRE(blob_resize(&heap->names, end + item.name.size));
    blob_overwrite(&heap->names, end, item.name);
    return (struct place){end, (uint32_t)item.name.size, item.count, hash,
                          find_slot(heap, item.name, hash)};
}

/* The heap */

static void put(struct topk_heap *heap, size_t at, struct place place) {
    *edit_place(heap, at) = place;
    if (place.count) heap->index[place.slot] = (uint32_t)at + 1;
}

static void rise(struct topk_heap *heap, size_t at, struct place place) {
    for (; at > 0 && places_of(heap)[(at - 1) / 2].count > place.count; at = (at - 1) / 2)
        put(heap, at, places_of(heap)[(at - 1) / 2]);
    put(heap, at, place);
}

/* Only its first step passes an equal count. That breaks ties as Redis does. */
static void sink(struct topk_heap *heap, size_t at, struct place place) {
    for (size_t start = at, child; (child = 2 * at + 1) < heap->k; at = child) {
        const struct place *places = places_of(heap);
        child += child + 1 < heap->k && places[child + 1].count < places[child].count;
        if (places[child].count > place.count - (at != start)) break;
        put(heap, at, places[child]);
    }
    put(heap, at, place);
}

static void recount(struct topk_heap *heap, size_t at, uint32_t count) {
    struct place place = places_of(heap)[at];
    bool has_fallen = count < place.count;
    place.count = count;
    (has_fallen ? rise : sink)(heap, at, place);
}

static struct slice replace_least(struct topk_heap *heap, struct topk_item item, uint32_t hash) {
    drop_dead_names(heap);
    struct place least = places_of(heap)[0];
    if (least.count) free_slot(heap, least.slot);
    heap->dead_bytes += least.name_size;
    sink(heap, 0, admit(heap, item, hash));
    return least.count ? item_in(&least, blob_slice(heap->names)).name : (struct slice){0};
}

static bool can_have_place(struct topk_item item) {
    return item.count > 0 && item.name.size <= UINT32_MAX;
}

struct slice topk_heap_offer(struct topk_heap *heap, struct topk_item item) {
    if (item.count < places_of(heap)[0].count || !can_have_place(item)) return (struct slice){0};
    uint32_t hash = (uint32_t)hash_of(item.name);
    uint32_t found = heap->index[find_slot(heap, item.name, hash)];
    if (!found) return replace_least(heap, item, hash);
    recount(heap, found - 1, item.count);
    return (struct slice){0};
}

bool topk_heap_contains(const struct topk_heap *heap, struct slice name) {
    return heap->index[find_slot(heap, name, (uint32_t)hash_of(name))];
}

static int compare_ranks(const void *a, const void *b) {
    uint64_t first = *(const uint64_t *)a, second = *(const uint64_t *)b;
    return (first > second) - (first < second);
}

/* Equal counts stay in the order of their places. */
struct topk_item *topk_heap_ranking(const struct topk_heap *heap, size_t *count) {
    const struct place *places = places_of(heap);
    uint64_t *ranks = memory_alloc(heap->k * sizeof *ranks);
    *count = 0;
    for (size_t at = 0; at < heap->k; at++)
        if (places[at].count) ranks[(*count)++] = (uint64_t)~places[at].count << 32 | at;
    qsort(ranks, *count, sizeof *ranks, compare_ranks);
    struct topk_item *items = memory_alloc(*count * sizeof *items);
    for (size_t i = 0; i < *count; i++) items[i] = item_at(heap, (uint32_t)ranks[i]);
    memory_free(ranks);
    return items;
}

/* As a whole */

size_t topk_heap_size_for(uint64_t k) {
    return k >= 1 && k <= TOPK_MAX_K ? k * sizeof(struct place) + index_size(k) : SIZE_MAX;
}

bool topk_heap_create(struct topk_heap *heap, uint32_t k) {
    *heap = (struct topk_heap){
        .places = blob_try_zeros(k * sizeof(struct place)),
        .names = blob_create(S("")),
        .index = memory_try_resize(NULL, index_size(k)),
        .k = k,
        .index_mask = (uint32_t)(slots_for(k) - 1),
    };
    if (heap->places && heap->index) {
        memset(heap->index, 0, index_size(k));
        return true;
    }
    topk_heap_free(heap);
    return false;
}

void topk_heap_free(struct topk_heap *heap) {
    blob_free(heap->places);
    blob_free(heap->names);
    memory_free(heap->index);
    *heap = (struct topk_heap){0};
}

struct topk_heap topk_heap_copy(const struct topk_heap *heap) {
    struct topk_heap copy = *heap;
    copy.places = blob_copy(heap->places);
    copy.names = blob_copy(heap->names);
    copy.index = memory_copy(heap->index, index_size(heap->k));
    return copy;
}

struct topk_heap topk_heap_twin(const struct topk_heap *heap) {
    return (struct topk_heap){blob_twin(heap->places), blob_twin(heap->names), .k = heap->k};
}

void topk_heap_compact(struct topk_heap *heap) {
    heap->places = blob_compact(heap->places);
    heap->names = blob_compact(heap->names);
    heap->index = memory_compact(heap->index);
}

size_t topk_heap_memory(const struct topk_heap *heap) {
    return blob_memory(heap->places) + blob_memory(heap->names) + memory_size(heap->index);
}

/* Saving and loading */

struct topk_image topk_image_of(const struct topk_heap *heap) {
    struct topk_image image = {0};
    blob_gather(heap->places, blob_size(heap->places), &image.places);
    blob_gather(heap->names, blob_size(heap->names), &image.names);
    return image;
}

struct topk_item topk_image_at(const struct topk_image *image, size_t place) {
    return item_in((const struct place *)image->places.data + place, buffer_slice(&image->names));
}

void topk_image_free(struct topk_image *image) {
    buffer_free(&image->places);
    buffer_free(&image->names);
}

void topk_heap_load(struct topk_heap *heap, size_t place, struct topk_item item) {
    ASSERT(place < heap->k && !places_of(heap)[place].count);
    bool is_vacant = !can_have_place(item) || topk_heap_contains(heap, item.name);
    rise(heap, place,
         is_vacant ? (struct place){0} : admit(heap, item, (uint32_t)hash_of(item.name)));
}
