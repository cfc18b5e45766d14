/* topk.h: the most frequent items of a stream, by the HeavyKeeper sketch with Redis's hashes.
 *
 * An item has one cell in each row of a grid, and a cell counts for one fingerprint at a time.
 * Others wear its count down by chance (topk_decay.h), and take the cell when that reaches zero. An
 * item's estimate is the highest count in the cells that it holds. A heap names the k highest.
 * Contract:  chance comes from the item and the number of adds so far, which is saved. So the same
 *            adds give the same sketch anywhere. A zeroed handle is no sketch.
 * Ownership: everything passed in is copied.
 * Threads:   no locking inside. */
#pragma once
#include "extensions/sketch/grid.h"
#include "extensions/topk/topk_heap.h"
#include "types/value.h"

VALUE_HANDLE(topk);

extern const struct value_ops topk_ops;

struct topk_plan {
    uint64_t k;
    struct grid_shape shape;
    double decay; /* Above 0, and at most 1. */
};

bool topk_create(struct topk *topk, struct topk_plan plan, size_t max_size);
void topk_free(struct topk *topk);

struct topk_plan topk_plan(const struct topk *topk);
const struct grid *topk_grid(const struct topk *topk);
const struct topk_heap *topk_heap(const struct topk *topk);

/* An item comes with its cells, from a walk of the grid. An add returns as topk_heap_offer does. */
struct slice topk_add(struct topk *topk, struct slice item, const uint32_t *cells,
                      uint32_t increment);
uint32_t topk_estimate(const struct topk *topk, struct slice item, const uint32_t *cells);

/* Saving and loading. A cell is a fingerprint and a count, of 32 bits each, little-endian. */

uint32_t topk_fingerprint(struct slice item);
uint32_t topk_add_count(const struct topk *topk); /* It wraps round. */

/* Loading takes the cells, then the heap's places in order. Nothing is trusted, but it allocates
 * for `plan.k` places. */
bool topk_load(struct topk *topk, struct topk_plan plan, struct slice cells, uint32_t add_count);
void topk_load_place(struct topk *topk, size_t place, struct topk_item item);
