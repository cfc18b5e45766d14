/* refcount.h: an atomic reference count. A shared block is read-only, and its last owner frees it.
 * Threads:  each owner may be on another thread. Only an owner may add one. */
#pragma once
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "memory/memory.h"
#include "memory/stranded.h"

/* Zeroed, it counts one owner. Leave it out when copying a shared block: others may change it. */
struct refcount {
    _Atomic uint32_t others;
};

/* An acquire load: once it is false, the former owners' reads of the block are over. */
static inline bool refcount_is_shared(const struct refcount *refcount) {
    return atomic_load_explicit(&refcount->others, memory_order_acquire) > 0;
}

static inline void refcount_add(struct refcount *refcount) {
    atomic_fetch_add_explicit(&refcount->others, 1, memory_order_relaxed);
}

/* Returns whether the caller was the last owner, and so must free the block with stranded_free. */
static inline bool refcount_drop(struct refcount *refcount, const void *block) {
    if (!refcount_is_shared(refcount)) return true;
    size_t size = memory_size(block);
    if (atomic_fetch_sub_explicit(&refcount->others, 1, memory_order_acq_rel) == 0) return true;
    stranded_add(size);
    return false;
}
