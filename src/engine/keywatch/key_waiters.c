#include "engine/keywatch/key_waiters.h"

#include "memory/memory.h"
#include "sync/mutex.h"

struct waiter_queue {
    struct link members;
    struct link *bookmark; /* Where key_waiters_take left off. */
    size_t minders;
};

struct key_waiter *key_waiters_add(struct key_waiters *waiters, struct client *client, int db_id,
                                   struct key key, bool minds_removal) {
    unsigned shard = key.shard;
    struct key_waiter *waiter =
        NEW(struct key_waiter, client, db_id, shard, .minds_removal = minds_removal);
    struct map *queues = &waiters->parts[shard].queues;
    mutex_lock(&waiters->parts[shard].mutex);
    waiter->queue = map_get(queues, key.bytes);
    if (!waiter->queue) {
        waiter->queue = map_add(queues, key.bytes, sizeof *waiter->queue);
        link_init_list(&waiter->queue->members);
        waiter->queue->bookmark = &waiter->queue->members;
        waiters->key_counts[shard]++;
    }
    link_append(&waiter->queue->members, &waiter->link);
    if (minds_removal && waiter->queue->minders++ == 0) waiters->minded_keys++;
    mutex_unlock(&waiters->parts[shard].mutex);
    return waiter;
}

static void unlist(struct key_waiters *waiters, struct key_waiter *waiter) {
    ASSERT(mutex_is_held(&waiters->parts[waiter->shard].mutex));
    struct waiter_queue *queue = waiter->queue;
    if (queue->bookmark == &waiter->link) queue->bookmark = waiter->link.next;
    link_remove(&waiter->link);
    if (waiter->minds_removal && --queue->minders == 0) waiters->minded_keys--;
    waiter->queue = NULL;
    if (!link_list_is_empty(&queue->members)) return;
    map_remove(&waiters->parts[waiter->shard].queues, queue);
    waiters->key_counts[waiter->shard]--;
}

void key_waiters_remove(struct key_waiters *waiters, struct key_waiter *waiter) {
    mutex_lock(&waiters->parts[waiter->shard].mutex);
    if (waiter->queue) unlist(waiters, waiter);
    mutex_unlock(&waiters->parts[waiter->shard].mutex);
    memory_free(waiter);
}

size_t key_waiters_key_count(const struct key_waiters *waiters) {
    size_t count = 0;
    for (unsigned shard = 0; shard < SHARD_COUNT; shard++) count += waiters->key_counts[shard];
    return count;
}

/* Returns the waiter that stopped the visit, or NULL. */
static struct key_waiter *visit_from(struct link *at, const struct waiter_queue *queue, int db_id,
                                     key_waiter_visitor *visit, void *context) {
    for (; at != &queue->members; at = at->next) {
        struct key_waiter *waiter = CONTAINER_OF(at, struct key_waiter, link);
        if ((db_id == ALL_DATABASES || waiter->db_id == db_id) && visit(waiter, context))
            return waiter;
    }
    return NULL;
}

bool key_waiters_visit_key(struct key_waiters *waiters, int db_id, struct key key,
                           key_waiter_visitor *visit, void *context) {
    if (!key_waiters_in_shard(waiters, key.shard)) return false;
    unsigned shard = key.shard;
    mutex_lock(&waiters->parts[shard].mutex);
    struct waiter_queue *queue = map_get(&waiters->parts[shard].queues, key.bytes);
    bool stopped = queue && visit_from(queue->members.next, queue, db_id, visit, context);
    mutex_unlock(&waiters->parts[shard].mutex);
    return stopped;
}

bool key_waiters_take(struct key_waiters *waiters, int db_id, struct key key, bool resumes,
                      key_waiter_visitor *visit, void *context) {
    unsigned shard = key.shard;
    mutex_lock(&waiters->parts[shard].mutex);
    struct waiter_queue *queue = map_get(&waiters->parts[shard].queues, key.bytes);
    if (queue && !resumes) queue->bookmark = queue->members.next;
    struct key_waiter *taken =
        queue ? visit_from(queue->bookmark, queue, db_id, visit, context) : NULL;
    if (taken) {
        queue->bookmark = &taken->link;
        unlist(waiters, taken);
    }
    mutex_unlock(&waiters->parts[shard].mutex);
    return taken;
}

void key_waiters_visit_all(struct key_waiters *waiters, key_waiter_visitor *visit, void *context) {
    for (unsigned shard = 0; shard < SHARD_COUNT; shard++) {
        if (!waiters->key_counts[shard]) continue;
        mutex_lock(&waiters->parts[shard].mutex);
        struct table_walk walk = {0};
        for (struct waiter_queue *queue; (queue = map_next(&waiters->parts[shard].queues, &walk));)
            LINK_EACH (struct key_waiter, waiter, &queue->members, link) visit(waiter, context);
        mutex_unlock(&waiters->parts[shard].mutex);
    }
}
