/* owners.h: how many owners a block has. One with several is read-only, and the last frees it.
 * Threads:  each owner may be on another thread. Only an owner may add one. */
#pragma once
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "memory/memory.h"
#include "memory/stranded.h"

/* Zeroed, it counts one owner. Leave it out when copying a shared block: others may change it. */
struct owners {
    _Atomic uint32_t others;
};

/* Once this is false, all that the other owners did with the block has happened. */
static inline bool owners_are_several(const struct owners *owners) {
    return atomic_load_explicit(&owners->others, memory_order_acquire) > 0;
}

static inline void owners_add(struct owners *owners) {
    atomic_fetch_add_explicit(&owners->others, 1, memory_order_relaxed);
}

/* Returns whether that was the last, who then frees the block with stranded_free. */
static inline bool owners_drop(struct owners *owners, const void *block) {
    if (!owners_are_several(owners)) return true;
    size_t size = memory_size(block);
    if (atomic_fetch_sub_explicit(&owners->others, 1, memory_order_acq_rel) == 0) return true;
    stranded_add(size);
    return false;
}
