#include "store/keyspace/slot_lottery.h"

#include <stdatomic.h>

enum { TICKETS = 2 * SLOT_COUNT };

static _Atomic uint16_t tickets[TICKETS];
static atomic_bool has_tickets;

/* Each ticket stands for an equal run of keys. They start at a random key, so that a slot with
 * fewer keys than a run has its chance too. */
void slot_lottery_make(const size_t keys[SLOT_COUNT]) {
    size_t total = 0;
    for (unsigned slot = 0; slot < SLOT_COUNT; slot++) total += keys[slot];
    size_t start = rng_below(rng_of_thread(), total), passed = 0;
    for (unsigned ticket = 0, slot = 0; total && ticket < TICKETS; ticket++) {
        size_t rank = (ticket * total + start) / TICKETS;
        while (passed + keys[slot] <= rank) passed += keys[slot++];
        atomic_store_explicit(&tickets[ticket], slot, memory_order_relaxed);
    }
    has_tickets = total > 0;
}

int slot_lottery_draw(struct rng *rng) {
    if (!has_tickets) return NO_SLOT;
    return atomic_load_explicit(&tickets[rng_below(rng, TICKETS)], memory_order_relaxed);
}
