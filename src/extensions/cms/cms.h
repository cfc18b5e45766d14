/* cms.h: a count-min sketch, with the hashes of Redis's.
 *
 * An item adds to one counter in each row of a grid, and its estimate is the least of those.
 * Contract:  an estimate is never too low, up to CMS_SATURATED, at which counters stay. A zeroed
 *            handle is no sketch. A call that fails changes nothing.
 * Ownership: everything passed in is copied.
 * Threads:   no locking inside. */
#pragma once
#include "extensions/sketch/grid.h"
#include "types/value.h"

VALUE_HANDLE(cms);

extern const struct value_ops cms_ops;

#define CMS_SATURATED UINT32_MAX

bool cms_create(struct cms *cms, struct grid_shape shape, size_t max_size);
/* The counters are 32 bits each, little-endian, row by row. Nothing is trusted. */
bool cms_load(struct cms *cms, struct grid_shape shape, uint64_t total, struct slice counters);
void cms_free(struct cms *cms);

const struct grid *cms_grid(const struct cms *cms);
int64_t cms_total(const struct cms *cms); /* Of all increments. It stays at INT64_MAX. */

/* An item is given by its cells, from a walk of the grid. Both return its estimate. */
uint32_t cms_add(struct cms *cms, const uint32_t *cells, int64_t increment);
uint32_t cms_estimate(const struct cms *cms, const uint32_t *cells);

struct cms_term {
    struct cms sketch;
    __int128_t weight; /* Within 64 bits. */
};

/* Replaces a sketch by a weighted sum of some that have its shape, of which it may be one. Fails if
 * a counter or the total would be negative or too large. It uses up the terms. */
bool cms_merge(struct cms *cms, struct cms_term *terms, size_t count);
