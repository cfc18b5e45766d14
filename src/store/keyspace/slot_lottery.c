#include "store/keyspace/slot_lottery.h"

#include <stdatomic.h>

#include "base/clock.h"
#include "store/keyspace/shard.h"

enum {
    TICKETS = 2 * SLOT_COUNT,
    LIFE_MS = 100,
    RETRY_MS = 1,
    COUNT_LIFE_MS = 1000,
    CROWD_IN_SHARES = 8,
};

static _Atomic uint16_t tickets[TICKETS];
static atomic_bool has_tickets, is_crowded[SHARD_COUNT];
static _Atomic int64_t due_ms; /* INT64_MAX while it is being remade. */
static _Atomic int64_t fair_until_ms;
static size_t keys[SLOT_COUNT];
static int64_t counted_ms[SHARD_COUNT];

bool slot_lottery_is_due(void) {
    int64_t due = due_ms;
    return clock_steady_ms() >= due && atomic_compare_exchange_strong(&due_ms, &due, INT64_MAX);
}

void slot_lottery_count(unsigned shard) {
    for (unsigned slot = shard; slot < SLOT_COUNT; slot += SHARD_COUNT) keys[slot] = 0;
    EACH_KEYSPACE (keyspace, &shards[shard].keyspaces)
        keys[keyspace_slot(keyspace, shard)] += table_count(keyspace->table);
    counted_ms[shard] = clock_steady_ms();
}

/* Each ticket stands for an equal run of keys. They start at a random key, so that a slot with
 * fewer keys than a run has its chance too. */
void slot_lottery_remake(void) {
    size_t total = 0, in_shard[SHARD_COUNT] = {0};
    for (unsigned slot = 0; slot < SLOT_COUNT; slot++) {
        total += keys[slot];
        in_shard[shard_of_slot(slot)] += keys[slot];
    }
    for (unsigned shard = 0; shard < SHARD_COUNT; shard++)
        is_crowded[shard] = in_shard[shard] * SHARD_COUNT > total * CROWD_IN_SHARES;
    size_t start = rng_below(rng_of_thread(), total), passed = 0;
    for (unsigned ticket = 0, slot = 0; total && ticket < TICKETS; ticket++) {
        size_t rank = (ticket * total + start) / TICKETS;
        while (passed + keys[slot] <= rank) passed += keys[slot++];
        atomic_store_explicit(&tickets[ticket], slot, memory_order_relaxed);
    }
    has_tickets = total > 0;
    int64_t oldest_ms = INT64_MAX;
    for (unsigned shard = 0; shard < SHARD_COUNT; shard++)
        oldest_ms = MIN(oldest_ms, counted_ms[shard]);
    fair_until_ms = oldest_ms + COUNT_LIFE_MS;
    due_ms = MAX(MIN(clock_steady_ms() + LIFE_MS, fair_until_ms), clock_steady_ms() + RETRY_MS);
}

bool slot_lottery_is_fair(void) { return clock_steady_ms() < fair_until_ms; }

int slot_lottery_draw(struct rng *rng) {
    if (!has_tickets) return NO_SLOT;
    return atomic_load_explicit(&tickets[rng_below(rng, TICKETS)], memory_order_relaxed);
}

bool slot_lottery_is_crowded(unsigned shard) { return is_crowded[shard]; }
