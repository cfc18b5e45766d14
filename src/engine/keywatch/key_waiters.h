/* key_waiters.h: which clients care about which keys, in the order that they said so.
 * Threads: add with the key's shard held, so that its next writer sees the waiter. Each shard's
 * part has a lock of its own, so a client can withdraw without waiting for a shard. */
#pragma once
#include <stdatomic.h>

#include "base/link.h"
#include "store/locks/locks.h"
#include "structures/tables/map.h"
#include "sync/mutex.h"

struct client;

struct key_waiter {
    struct client *client;
    int db_id;
    unsigned shard;
    bool key_existed;
    bool minds_removal; /* It is blocked, and removing the key would wake it. */

    struct link link;
    struct waiter_queue *queue; /* The key's, which is a record in a map. NULL once taken. */
};

struct key_waiters {
    atomic_size_t key_counts[SHARD_COUNT];
    atomic_size_t minded_keys; /* Those that have a waiter who minds their removal. */
    struct {
        struct mutex mutex;
        struct map queues;
    } parts[SHARD_COUNT];
};

// clang-format off
#define NO_KEY_WAITERS {.parts = {[0 ... SHARD_COUNT - 1] = {MUTEX(RANK_KEY_WAITERS)}}}
// clang-format on

struct key_waiter *key_waiters_add(struct key_waiters *waiters, struct client *client, int db_id,
                                   struct key key, bool minds_removal);
void key_waiters_remove(struct key_waiters *waiters, struct key_waiter *waiter);

static inline struct slice key_waiter_key(const struct key_waiter *waiter) {
    return map_key(waiter->queue);
}

static inline bool key_waiters_in_shard(const struct key_waiters *waiters, unsigned shard) {
    return atomic_load_explicit(&waiters->key_counts[shard], memory_order_relaxed);
}

size_t key_waiters_key_count(const struct key_waiters *waiters);

/* Visitors run under that lock, so they must not write to the store. Returning true stops the
 * visit, and is passed on. */
typedef bool key_waiter_visitor(struct key_waiter *waiter, void *context);
bool key_waiters_visit_key(struct key_waiters *waiters, int db_id, struct key key,
                           key_waiter_visitor *visit, void *context);
/* The same with the key's shard held, but the waiter that stops the visit leaves the queue. It must
 * still be removed. With `resumes`, the visit starts where the last one stopped. */
bool key_waiters_take(struct key_waiters *waiters, int db_id, struct key key, bool resumes,
                      key_waiter_visitor *visit, void *context);
void key_waiters_visit_all(struct key_waiters *waiters, key_waiter_visitor *visit, void *context);
