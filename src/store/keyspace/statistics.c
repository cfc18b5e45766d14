#include "store/keyspace/statistics.h"

#include "sync/counter.h"

static struct counter counters[STORE_COUNTERS];

static _Thread_local bool holds_back;
static _Thread_local int64_t held_back[STORE_COUNTERS];

void store_count(enum store_counter counter, int64_t amount) {
    if (UNLIKELY(holds_back))
        held_back[counter] += amount;
    else
        counter_add(&counters[counter], amount);
}

void store_hold_back_counts(void) { holds_back = true; }

void store_release_counts(bool are_kept) {
    holds_back = false;
    for (enum store_counter counter = 0; counter <= STORE_CHANGES; counter++) {
        if (are_kept && held_back[counter]) store_count(counter, held_back[counter]);
        held_back[counter] = 0;
    }
}

int64_t store_total(enum store_counter counter) { return counter_read(&counters[counter]); }
void store_reset_total(enum store_counter counter) { counter_reset(&counters[counter]); }
