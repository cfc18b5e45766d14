/* interests.h: which clients care about which keys, in the order that they said so.
 * Threads: add with the key's shard held, so that its next writer sees the interest. Each shard's
 *          part has a leaf lock of its own, so a client can withdraw without waiting for a shard.
 */
#pragma once
#include <pthread.h>
#include <stdatomic.h>

#include "base/link.h"
#include "store/locks/locks.h"
#include "structures/tables/map.h"

struct client;

struct interest {
    struct client *client;
    int index; /* The database. */
    unsigned shard;
    bool key_existed;

    struct link link;
    struct interest_queue *queue; /* The key's, which is a record in a map. NULL once taken. */
};

struct interests {
    atomic_size_t key_counts[SHARD_COUNT];
    struct {
        pthread_mutex_t mutex; /* Zeroed is unlocked. */
        struct map queues;
    } parts[SHARD_COUNT];
};

struct interest *interests_add(struct interests *interests, struct client *client, int index,
                               struct slice key);
void interests_remove(struct interests *interests, struct interest *interest);

static inline struct slice interest_key(const struct interest *interest) {
    return map_key(interest->queue);
}

static inline bool interests_in_shard(const struct interests *interests, uint64_t hash) {
    return atomic_load_explicit(&interests->key_counts[shard_of_hash(hash)], memory_order_relaxed);
}

size_t interests_key_count(const struct interests *interests);

/* Visitors run under the leaf lock, so they must not write to the store. Returning true stops the
 * visit, and is passed on. */
typedef bool interest_visitor(struct interest *interest, void *context);
bool interests_visit_key(struct interests *interests, int index, struct slice key, uint64_t hash,
                         interest_visitor *visit, void *context);
/* The same with the key's shard held, but the interest that stops it leaves the queue, and with
 * `resumes` it goes on from where the last one left. That one must still be removed. */
bool interests_take(struct interests *interests, int index, struct slice key, bool resumes,
                    interest_visitor *visit, void *context);
void interests_visit_all(struct interests *interests, interest_visitor *visit, void *context);
