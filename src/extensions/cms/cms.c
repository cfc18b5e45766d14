#include "extensions/cms/cms.h"

#include <stdlib.h>

#include "base/little_endian.h"
#include "memory/memory.h"

enum { COUNTER_SIZE = 4, MERGED_AT_ONCE = 256 };

struct cms_body {
    struct grid grid;
    int64_t total;
};

static const char *counters_of(const struct cms *cms) {
    return blob_slice(cms->body->grid.cells).data;
}

static uint32_t counter_at(const char *counters, size_t cell) {
    return (uint32_t)little_endian_load(counters + cell * COUNTER_SIZE, COUNTER_SIZE);
}

static char *edit_counters(struct cms *cms, size_t first, size_t count) {
    return blob_edit(&cms->body->grid.cells, first * COUNTER_SIZE, count * COUNTER_SIZE);
}

static void set_counter(char *counters, size_t cell, uint32_t value) {
    little_endian_store(counters + cell * COUNTER_SIZE, COUNTER_SIZE, value);
}

bool cms_load(struct cms *cms, struct grid_shape shape, uint64_t total, struct slice counters) {
    struct grid grid;
    if (!grid_create(&grid, shape, COUNTER_SIZE, counters)) return false;
    cms->body = NEW(struct cms_body, grid, (int64_t)MIN(total, INT64_MAX));
    return true;
}

bool cms_create(struct cms *cms, struct grid_shape shape, size_t max_size) {
    size_t size = grid_size_for(shape, COUNTER_SIZE);
    return size <= max_size && cms_load(cms, shape, 0, (struct slice){NULL, size});
}

void cms_free(struct cms *cms) {
    if (cms->body) blob_free(cms->body->grid.cells);
    memory_free(cms->body);
    cms->body = NULL;
}

const struct grid *cms_grid(const struct cms *cms) { return &cms->body->grid; }
int64_t cms_total(const struct cms *cms) { return cms->body->total; }

uint32_t cms_add(struct cms *cms, const uint32_t *cells, int64_t increment) {
    ASSERT(increment >= 0);
    uint32_t least = CMS_SATURATED, depth = cms->body->grid.depth;
    for (uint32_t row = 0; row < depth; row++) {
        char *counters = edit_counters(cms, cells[row], 1);
        uint64_t sum = counter_at(counters, cells[row]) + (uint64_t)increment;
        uint32_t counter = (uint32_t)MIN(sum, CMS_SATURATED);
        set_counter(counters, cells[row], counter);
        least = MIN(least, counter);
    }
    cms->body->total += MIN(increment, INT64_MAX - cms->body->total);
    return least;
}

uint32_t cms_estimate(const struct cms *cms, const uint32_t *cells) {
    const char *counters = counters_of(cms);
    uint32_t least = CMS_SATURATED;
    for (uint32_t row = 0; row < cms->body->grid.depth; row++) {
        uint32_t counter = counter_at(counters, cells[row]);
        least = MIN(least, counter);
    }
    return least;
}

/* Merging. With fewer than 2^31 terms, no sum of counters passes 127 bits. */

static int compare_sketches(const void *a, const void *b) {
    uintptr_t first = (uintptr_t)((const struct cms_term *)a)->sketch.body;
    uintptr_t second = (uintptr_t)((const struct cms_term *)b)->sketch.body;
    return (first > second) - (first < second);
}

/* Leaves one term for each sketch, so that naming a large one often costs little. */
static size_t collect_terms(struct cms_term *terms, size_t count) {
    qsort(terms, count, sizeof *terms, compare_sketches);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        if (kept && terms[kept - 1].sketch.body == terms[i].sketch.body)
            terms[kept - 1].weight += terms[i].weight;
        else
            terms[kept++] = terms[i];
    }
    return kept;
}

static bool sum_totals(const struct cms_term *terms, size_t count, int64_t *total) {
    __int128_t sum = 0, product;
    for (size_t i = 0; i < count; i++)
        if (__builtin_mul_overflow(terms[i].weight, (__int128_t)cms_total(&terms[i].sketch),
                                   &product) ||
            __builtin_add_overflow(sum, product, &sum))
            return false;
    *total = (int64_t)sum;
    return sum >= 0 && sum <= INT64_MAX;
}

/* Returns whether every sum fits a counter. Only a real run stores them. */
static bool sum_counters(struct cms *cms, const struct cms_term *terms, size_t count,
                         bool is_real) {
    size_t cell_count = grid_cell_count(&cms->body->grid);
    for (size_t first = 0; first < cell_count; first += MERGED_AT_ONCE) {
        size_t span = MIN(cell_count - first, MERGED_AT_ONCE);
        __int128_t sums[MERGED_AT_ONCE];
        memset(sums, 0, span * sizeof *sums);
        for (const struct cms_term *term = terms; term < terms + count; term++) {
            const char *counters = counters_of(&term->sketch);
            for (size_t i = 0; i < span; i++)
                sums[i] += term->weight * counter_at(counters, first + i);
        }
        char *counters = is_real ? edit_counters(cms, first, span) : NULL;
        for (size_t i = 0; i < span; i++) {
            if (sums[i] < 0 || sums[i] > CMS_SATURATED) return false;
            if (counters) set_counter(counters, first + i, (uint32_t)sums[i]);
        }
    }
    return true;
}

bool cms_merge(struct cms *cms, struct cms_term *terms, size_t count) {
    count = collect_terms(terms, count);
    int64_t total;
    if (!sum_totals(terms, count, &total) || !sum_counters(cms, terms, count, false)) return false;
    cms->body->total = total;
    return sum_counters(cms, terms, count, true);
}

/* As a value */

static const struct cms_body *body_of(union value value) { return value.body; }

static const char *op_encoding(union value value) { return "raw"; }
static void op_free(union value value) { cms_free(&(struct cms){value.body}); }
static size_t op_length(union value value) { return grid_cell_count(&body_of(value)->grid); }

static size_t op_blocks(union value value) {
    return 2 + blocks_in_bytes(op_length(value) * COUNTER_SIZE);
}

static size_t op_memory(union value value) {
    return memory_size(value.body) + blob_memory(body_of(value)->grid.cells);
}

static union value op_copy(union value value) {
    struct cms_body *copy = memory_copy(value.body, sizeof *copy);
    copy->grid.cells = blob_copy(copy->grid.cells);
    return (union value){copy};
}

static union value op_twin(union value value) {
    struct cms_body *twin = memory_copy(value.body, sizeof *twin);
    twin->grid.cells = blob_twin(twin->grid.cells);
    return (union value){twin};
}

static bool op_compact(union value *value, struct value_cursor *cursor) {
    struct cms_body *body = value->body = memory_compact(value->body);
    body->grid.cells = blob_compact(body->grid.cells);
    return false;
}

static bool op_prefetch(union value value, struct slice member, unsigned step) {
    grid_prefetch(&body_of(value)->grid, member);
    return false;
}

const struct value_ops cms_ops = {
    .name = "CMSk-TYPE",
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
