/* slot.h: Redis Cluster's hash slots, and sets of them. */
#pragma once
#include <stdint.h>

#include "base/slice.h"

enum { SLOT_COUNT = 16384, NO_SLOT = -1 };

/* The CRC-16 of the key, or of its hash tag: what lies between its first { and the next }. */
unsigned slot_of(struct slice key);

/* The slot of every key that a glob pattern can match, or NO_SLOT if they may differ. */
int slot_of_pattern(struct slice pattern);

/* A zeroed set is empty. */
struct slot_set {
    uint64_t bits[SLOT_COUNT / 64];
};

struct slot_range {
    unsigned first, last;
};

static inline bool slot_set_has(const struct slot_set *set, unsigned slot) {
    return set->bits[slot / 64] >> slot % 64 & 1;
}

static inline void slot_set_add(struct slot_set *set, unsigned slot) {
    set->bits[slot / 64] |= UINT64_C(1) << slot % 64;
}

void slot_set_add_range(struct slot_set *set, struct slot_range range);
void slot_set_add_all(struct slot_set *set, const struct slot_set *others);
void slot_set_remove_all(struct slot_set *set, const struct slot_set *others);
void slot_set_keep_only(struct slot_set *set, const struct slot_set *others);
unsigned slot_set_count(const struct slot_set *set);
int slot_set_first_common(const struct slot_set *set,
                          const struct slot_set *other); /* Or NO_SLOT. */

/* These give SLOT_COUNT, as `first`, if the set has nothing from that slot on. */
unsigned slot_set_next(const struct slot_set *set, unsigned from);
struct slot_range slot_set_next_range(const struct slot_set *set, unsigned from);

static inline bool slot_set_equal(const struct slot_set *a, const struct slot_set *b) {
    return memcmp(a, b, sizeof *a) == 0;
}

static inline bool slot_set_is_empty(const struct slot_set *set) {
    return slot_set_next(set, 0) == SLOT_COUNT;
}

#define EACH_SLOT_IN(slot, set)                                                                    \
    for (unsigned slot = slot_set_next(set, 0); slot < SLOT_COUNT;                                 \
         slot = slot_set_next(set, slot + 1))

#define EACH_SLOT_RANGE(range, set)                                                                \
    for (struct slot_range range = slot_set_next_range(set, 0); range.first < SLOT_COUNT;          \
         range = slot_set_next_range(set, range.last + 1))
