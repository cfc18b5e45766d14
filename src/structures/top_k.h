/* top_k.h: the heavy hitters in a stream of weighted names, in bounded memory. For HOTKEYS.
 *
 * This is the Space-Saving sketch: a new name replaces the lightest one, and inherits its weight.
 * Contract: a name with more than 1/TOP_K_PLACES of all the weight has a place. Names are told
 *           apart by their hashes, and only their first TOP_K_NAME_LIMIT bytes are kept.
 * Threads:  no locking inside. A zeroed one is empty. */
#pragma once
#include <stdint.h>

#include "memory/buffer.h"

enum { TOP_K_PLACES = 64, TOP_K_NAME_LIMIT = 1024 };

struct top_k {
    size_t count;
    uint64_t hashes[TOP_K_PLACES];
    int64_t weights[TOP_K_PLACES], inherited[TOP_K_PLACES];
    struct buffer names[TOP_K_PLACES];
};

void top_k_add(struct top_k *top, struct slice name, uint64_t hash, int64_t weight);
void top_k_clear(struct top_k *top);

/* What a name has gained since it took its place: never more than its true weight. */
static inline int64_t top_k_weight(const struct top_k *top, size_t place) {
    return top->weights[place] - top->inherited[place];
}
