/* topk_heap.h: the k items with the highest counts, as a min-heap that can be searched by name.
 *
 * It always has k places, and a vacant one has a count of 0. Names lie end to end in one array,
 * which is rewritten once most of it is dead. So a twin is just the twins of two blobs.
 * Contract: the places, which are saved, decide all that it does later. A search takes O(1), and
 *           a change O(log k), amortised. A zeroed heap can only be freed.
 * Threads:  no locking inside. */
#pragma once
#include <stdint.h>

#include "memory/buffer.h"

enum { TOPK_MAX_K = 1 << 30 };

struct topk_heap {
    struct blob *places, *names;
    uint32_t *index; /* A hash table of places' numbers, plus 1. A twin has none. */
    uint32_t k, index_mask;
    size_t dead_bytes; /* Among the names. */
};

struct topk_item {
    struct slice name;
    uint32_t count;
};

size_t topk_heap_size_for(uint64_t k); /* Without names. SIZE_MAX if no heap can have that k. */
bool topk_heap_create(struct topk_heap *heap, uint32_t k); /* Fails if memory is short. */
void topk_heap_free(struct topk_heap *heap);
struct topk_heap topk_heap_copy(const struct topk_heap *heap);
struct topk_heap topk_heap_twin(const struct topk_heap *heap);
void topk_heap_compact(struct topk_heap *heap);
size_t topk_heap_memory(const struct topk_heap *heap);

bool topk_heap_contains(const struct topk_heap *heap, struct slice name);

/* Gives an item this count, unless that is below all others. Returns the name of any item that
 * lost its place to it, which lasts until the next change. If there is none, `data` is NULL. */
struct slice topk_heap_offer(struct topk_heap *heap, struct topk_item item);

/* Returns the items by falling count, in a block that the caller frees. */
struct topk_item *topk_heap_ranking(const struct topk_heap *heap, size_t *count);

/* Saving. An image is a copy of a heap or a twin, in which any place can be read. */

struct topk_image {
    struct buffer places, names;
};

struct topk_image topk_image_of(const struct topk_heap *heap);
struct topk_item topk_image_at(const struct topk_image *image, size_t place);
void topk_image_free(struct topk_image *image);

/* Loading fills a new heap's places in order. Items that are out of order are moved, and a name
 * that comes twice leaves a vacancy: Redis cuts names at a NUL as it saves them. */
void topk_heap_load(struct topk_heap *heap, size_t place, struct topk_item item);
