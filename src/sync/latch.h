/* latch.h: a lock for memory that one thread writes all the time, and another seldom gathers.
 * It costs half of what a mutex does, and has no rank: a gatherer takes one for each thread, in
 * order. Nothing else may be done under one but copying and allocating. A zeroed latch is free. */
#pragma once
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>

#include "base/macros.h"

struct latch {
    atomic_bool is_taken;
};

static inline void latch_take(struct latch *latch) {
    while (UNLIKELY(atomic_exchange_explicit(&latch->is_taken, true, memory_order_acquire)))
        sched_yield();
}

static inline void latch_release(struct latch *latch) {
    atomic_store_explicit(&latch->is_taken, false, memory_order_release);
}
