/* grid.h: rows of cells in which each item has one cell a row, for count-min sketches and Top-K.
 * An item's column is its MurmurHash2, seeded with the row's number, modulo the width.
 * Contract: cells are numbered row by row. They start as zeros.
 * Threads:  no locking inside. */
#pragma once
#include "base/murmur.h"
#include "extensions/sketch/blobs.h"
#include "extensions/sketch/divisor.h"

enum { GRID_MAX_DEPTH = 4096 }; /* Each row hashes every item again. */

struct grid {
    struct blob *cells;
    struct divisor width;
    uint32_t depth, cell_size;
};

struct grid_shape {
    uint64_t width, depth;
};

/* The size of the cells, or SIZE_MAX for a shape that no grid can have. */
size_t grid_size_for(struct grid_shape shape, size_t cell_size);

/* Fails unless the cells have the size for the shape, or if memory is short. If their `data` is
 * NULL, they are zeros. */
bool grid_create(struct grid *grid, struct grid_shape shape, size_t cell_size, struct slice cells);

static inline struct grid_shape grid_shape(const struct grid *grid) {
    return (struct grid_shape){grid->width.value, grid->depth};
}

static inline size_t grid_cell_count(const struct grid *grid) {
    return grid->width.value * grid->depth;
}

/* Starts to fetch an item's cells, if the grid is too large to stay in the cache. */
void grid_prefetch(const struct grid *grid, struct slice item);

/* Finds the cells of many items. It works some way ahead, so that their cache misses overlap.
 * The cells may change meanwhile. */
struct grid_walk {
    const struct grid *grid;
    const struct slice *items;
    size_t stride, unhashed;
    uint32_t *next, *end;
    uint32_t cells[GRID_MAX_DEPTH + MURMUR_LANES];
};

/* The items lie `stride` slices apart. */
void grid_walk_start(struct grid_walk *walk, const struct grid *grid, const struct slice *items,
                     size_t count, size_t stride);
/* The next item's cell in each row. The numbers last until the next call. */
const uint32_t *grid_walk_next(struct grid_walk *walk);
