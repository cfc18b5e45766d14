#include "extensions/topk/topk.h"

#include "base/little_endian.h"
#include "extensions/topk/topk_decay.h"
#include "memory/memory.h"

enum { CELL_SIZE = 8, FINGERPRINT_SEED = 1919 };

struct topk_body {
    struct grid grid;
    uint32_t add_count;
    struct topk_heap heap;
    struct decay decay;
};

struct cell {
    uint32_t fingerprint, count;
};

static struct cell cell_at(const struct grid *grid, size_t number) {
    uint64_t bits =
        little_endian_load(blob_slice(grid->cells).data + number * CELL_SIZE, CELL_SIZE);
    return (struct cell){(uint32_t)bits, (uint32_t)(bits >> 32)};
}

static void set_cell(struct grid *grid, size_t number, struct cell cell) {
    char *cells = blob_edit(&grid->cells, number * CELL_SIZE, CELL_SIZE);
    little_endian_store(cells + number * CELL_SIZE, CELL_SIZE,
                        (uint64_t)cell.count << 32 | cell.fingerprint);
}

bool topk_load(struct topk *topk, struct topk_plan plan, struct slice cells, uint32_t add_count) {
    bool is_decay = plan.decay > 0 && plan.decay <= 1;
    if (!is_decay || topk_heap_size_for(plan.k) == SIZE_MAX) return false;
    topk->body = NEW(struct topk_body, .decay = topk_decay_of(plan.decay), .add_count = add_count);
    if (!grid_create(&topk->body->grid, plan.shape, CELL_SIZE, cells) ||
        !topk_heap_create(&topk->body->heap, (uint32_t)plan.k))
        topk_free(topk);
    return topk->body;
}

void topk_load_place(struct topk *topk, size_t place, struct topk_item item) {
    topk_heap_load(&topk->body->heap, place, item);
}

bool topk_create(struct topk *topk, struct topk_plan plan, size_t max_size) {
    size_t size = grid_size_for(plan.shape, CELL_SIZE);
    return size <= max_size && topk_heap_size_for(plan.k) <= max_size - size &&
           topk_load(topk, plan, (struct slice){NULL, size}, 0);
}

void topk_free(struct topk *topk) {
    if (!topk->body) return;
    blob_free(topk->body->grid.cells);
    topk_heap_free(&topk->body->heap);
    memory_free(topk->body);
    topk->body = NULL;
}

struct topk_plan topk_plan(const struct topk *topk) {
    return (struct topk_plan){topk->body->heap.k, grid_shape(&topk->body->grid),
                              topk->body->decay.base};
}

const struct grid *topk_grid(const struct topk *topk) { return &topk->body->grid; }
const struct topk_heap *topk_heap(const struct topk *topk) { return &topk->body->heap; }
uint32_t topk_add_count(const struct topk *topk) { return topk->body->add_count; }
uint32_t topk_fingerprint(struct slice item) { return murmur_32(item, FINGERPRINT_SEED); }

/* What a cell becomes when `added` meets it. */
static struct cell meet(struct cell cell, struct cell added, const struct decay *decay,
                        struct rng *rng) {
    if (cell.count == 0) return added;
    if (cell.fingerprint == added.fingerprint)
        return (struct cell){cell.fingerprint, cell.count + MIN(added.count, ~cell.count)};
    struct contest contest = topk_contest(decay, cell.count, added.count, rng);
    return (struct cell){contest.is_won ? added.fingerprint : cell.fingerprint, contest.count};
}

struct slice topk_add(struct topk *topk, struct slice item, const uint32_t *cells,
                      uint32_t increment) {
    struct topk_body *body = topk->body;
    struct cell added = {topk_fingerprint(item), increment};
    struct rng rng = rng_create((uint64_t)body->add_count++ << 32 | added.fingerprint);
    uint32_t estimate = 0;
    for (uint32_t row = 0; row < body->grid.depth; row++) {
        struct cell cell = meet(cell_at(&body->grid, cells[row]), added, &body->decay, &rng);
        set_cell(&body->grid, cells[row], cell);
        if (cell.fingerprint == added.fingerprint) estimate = MAX(estimate, cell.count);
    }
    return topk_heap_offer(&body->heap, (struct topk_item){item, estimate});
}

uint32_t topk_estimate(const struct topk *topk, struct slice item, const uint32_t *cells) {
    uint32_t fingerprint = topk_fingerprint(item), estimate = 0;
    for (uint32_t row = 0; row < topk->body->grid.depth; row++) {
        struct cell cell = cell_at(&topk->body->grid, cells[row]);
        if (cell.fingerprint == fingerprint) estimate = MAX(estimate, cell.count);
    }
    return estimate;
}

/* As a value */

static const struct topk_body *body_of(union value value) { return value.body; }

static const char *op_encoding(union value value) { return "raw"; }
static void op_free(union value value) { topk_free(&(struct topk){value.body}); }
static size_t op_length(union value value) { return body_of(value)->heap.k; }

static size_t op_memory(union value value) {
    const struct topk_body *body = value.body;
    return memory_size(body) + blob_memory(body->grid.cells) + topk_heap_memory(&body->heap);
}

static size_t op_blocks(union value value) { return 5 + blocks_in_bytes(op_memory(value)); }

static union value op_copy(union value value) {
    struct topk_body *copy = memory_copy(value.body, sizeof *copy);
    copy->grid.cells = blob_copy(copy->grid.cells);
    copy->heap = topk_heap_copy(&copy->heap);
    return (union value){copy};
}

static union value op_twin(union value value) {
    struct topk_body *twin = memory_copy(value.body, sizeof *twin);
    twin->grid.cells = blob_twin(twin->grid.cells);
    twin->heap = topk_heap_twin(&twin->heap);
    return (union value){twin};
}

static bool op_compact(union value *value, struct value_cursor *cursor) {
    struct topk_body *body = value->body = memory_compact(value->body);
    body->grid.cells = blob_compact(body->grid.cells);
    topk_heap_compact(&body->heap);
    return false;
}

static bool op_prefetch(union value value, struct slice member, unsigned step) {
    grid_prefetch(&body_of(value)->grid, member);
    return false;
}

const struct value_ops topk_ops = {
    .name = "TopK-TYPE",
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
