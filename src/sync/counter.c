#include "sync/counter.h"

int64_t counter_read(const struct counter *counter) {
    int64_t sum = -counter->origin;
    for (unsigned i = 0; i < THREAD_SLOTS; i++)
        sum += atomic_load_explicit(&counter->cells[i].value, memory_order_relaxed);
    return sum;
}

void counter_reset(struct counter *counter) { counter->origin += counter_read(counter); }
