/* topk_decay.h: what happens when an item meets another's count in a cell.
 * Each unit of the item's increment takes one off that count, with a chance of decay^count.
 * Contract: the work is bounded, whatever the increment. It uses only the four basic operations, so
 *           the same generator gives the same outcome on every machine. */
#pragma once
#include <stdbool.h>

#include "base/rng.h"

enum { DECAY_RADIX = 16 };

/* A decay, and its powers for each of the two digits of a low count. */
struct decay {
    double base, units[DECAY_RADIX], sixteens[DECAY_RADIX];
};

struct decay topk_decay_of(double base);

struct contest {
    bool is_won;    /* The count reached zero, so the cell is the item's. */
    uint32_t count; /* The cell's, and at least 1. After a win, what was left of the increment. */
};

struct contest topk_contest(const struct decay *decay, uint32_t count, uint32_t increment,
                            struct rng *rng);
