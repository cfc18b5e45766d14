#include "extensions/sketch/grid.h"

#include "base/cache.h"

enum {
    CELLS_AHEAD = 64,
    CACHED_SIZE = 256 * 1024, /* A smaller grid is not worth hashing an item twice for. */
};

size_t grid_size_for(struct grid_shape shape, size_t cell_size) {
    bool is_possible = shape.depth >= 1 && shape.depth <= GRID_MAX_DEPTH && shape.width >= 1 &&
                       shape.width <= UINT32_MAX / shape.depth;
    return is_possible ? shape.width * shape.depth * cell_size : SIZE_MAX;
}

bool grid_create(struct grid *grid, struct grid_shape shape, size_t cell_size, struct slice cells) {
    if (cells.size == SIZE_MAX || cells.size != grid_size_for(shape, cell_size)) return false;
    *grid = (struct grid){blob_try_create(cells), divisor_of(shape.width), (uint32_t)shape.depth,
                          (uint32_t)cell_size};
    return grid->cells;
}

/* Finds and prefetches an item's cells in the MURMUR_LANES rows from `row` on, or all that are
 * left. It may write that many numbers in either case. */
static void locate(const struct grid *grid, struct slice item, uint32_t row, uint32_t *cells) {
    const char *bytes = blob_slice(grid->cells).data;
    const struct divisor width = grid->width;
    const size_t count = MIN(grid->depth - row, MURMUR_LANES), cell_size = grid->cell_size;
    murmur_32_lanes(item, row, cells);
    for (size_t i = 0; i < count; i++) {
        cells[i] = (uint32_t)((row + i) * width.value + divisor_remainder(width, cells[i]));
        cache_fetch(bytes + cells[i] * cell_size);
    }
}

void grid_prefetch(const struct grid *grid, struct slice item) {
    uint32_t cells[MURMUR_LANES];
    if (item.data && grid_cell_count(grid) * grid->cell_size > CACHED_SIZE)
        locate(grid, item, 0, cells);
}

void grid_walk_start(struct grid_walk *walk, const struct grid *grid, const struct slice *items,
                     size_t count, size_t stride) {
    walk->grid = grid;
    walk->items = items;
    walk->stride = stride;
    walk->unhashed = count;
    walk->next = walk->end = walk->cells;
}

static void hash_ahead(struct grid_walk *walk) {
    ASSERT(walk->unhashed > 0);
    uint32_t depth = walk->grid->depth;
    walk->next = walk->end = walk->cells;
    do {
        for (uint32_t row = 0; row < depth; row += MURMUR_LANES)
            locate(walk->grid, *walk->items, row, walk->end + row);
        walk->end += depth;
        walk->items += walk->stride;
    } while (--walk->unhashed > 0 && walk->end - walk->cells < CELLS_AHEAD);
}

const uint32_t *grid_walk_next(struct grid_walk *walk) {
    if (walk->next == walk->end) hash_ahead(walk);
    walk->next += walk->grid->depth;
    return walk->next - walk->grid->depth;
}
