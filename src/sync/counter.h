/* counter.h: a sum that many threads add to without sharing a cache line.
 * Contract: adding is a plain load and store. Reading visits every thread's cell.
 * Threads:  any thread may call anything. Declare a counter static; zero is its start. */
#pragma once
#include <stdalign.h>
#include <stdatomic.h>
#include <stdint.h>

#include "base/macros.h"
#include "sync/thread_slot.h"

struct counter {
    struct {
        alignas(CACHE_LINE) _Atomic int64_t value;
    } cells[THREAD_SLOTS];
    _Atomic int64_t origin; /* The cells' sum at the last reset. */
};

/* Adds to a number that only the calling thread writes, and that others may read. */
static inline void tally_add(_Atomic int64_t *tally, int64_t amount) {
    int64_t value = atomic_load_explicit(tally, memory_order_relaxed);
    atomic_store_explicit(tally, value + amount, memory_order_relaxed);
}

static inline void counter_add(struct counter *counter, int64_t amount) {
    tally_add(&counter->cells[thread_slot].value, amount);
}

int64_t counter_read(const struct counter *counter);
void counter_reset(struct counter *counter);
