#include "store/keyspace/statistics.h"

#include "sync/counter.h"

static struct counter counters[STORE_COUNTERS];

void store_count(enum store_counter counter, int64_t amount) {
    counter_add(&counters[counter], amount);
}

int64_t store_total(enum store_counter counter) { return counter_read(&counters[counter]); }
void store_reset_total(enum store_counter counter) { counter_reset(&counters[counter]); }
