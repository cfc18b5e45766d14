#include "engine/keywatch/key_waiters.h"

#include "memory/memory.h"
#include "store/databases.h"

struct interest_queue {
    struct link members;
    struct link *bookmark; /* Where interests_take left off. */
};

struct interest *interests_add(struct interests *interests, struct client *client, int index,
                               struct slice key) {
    unsigned shard = shard_of_hash(hash_of(key));
    struct interest *interest = NEW(struct interest, client, index, shard);
    struct map *queues = &interests->parts[shard].queues;
    pthread_mutex_lock(&interests->parts[shard].mutex);
    interest->queue = map_get(queues, key);
    if (!interest->queue) {
        interest->queue = map_add(queues, key, sizeof *interest->queue);
        link_init_list(&interest->queue->members);
        interest->queue->bookmark = &interest->queue->members;
        interests->key_counts[shard]++;
    }
    link_append(&interest->queue->members, &interest->link);
    pthread_mutex_unlock(&interests->parts[shard].mutex);
    return interest;
}

static void unlist(struct interests *interests, struct interest *interest) {
    struct interest_queue *queue = interest->queue;
    if (queue->bookmark == &interest->link) queue->bookmark = interest->link.next;
    link_remove(&interest->link);
    interest->queue = NULL;
    if (!link_list_is_empty(&queue->members)) return;
    map_remove(&interests->parts[interest->shard].queues, queue);
    interests->key_counts[interest->shard]--;
}

void interests_remove(struct interests *interests, struct interest *interest) {
    pthread_mutex_lock(&interests->parts[interest->shard].mutex);
    if (interest->queue) unlist(interests, interest);
    pthread_mutex_unlock(&interests->parts[interest->shard].mutex);
    memory_free(interest);
}

size_t interests_key_count(const struct interests *interests) {
    size_t count = 0;
    for (unsigned shard = 0; shard < SHARD_COUNT; shard++) count += interests->key_counts[shard];
    return count;
}

/* Returns the interest that stopped the visit, or NULL. */
static struct interest *visit_from(struct link *at, const struct interest_queue *queue, int index,
                                   interest_visitor *visit, void *context) {
    for (; at != &queue->members; at = at->next) {
        struct interest *interest = CONTAINER_OF(at, struct interest, link);
        if ((index == ALL_DATABASES || interest->index == index) && visit(interest, context))
            return interest;
    }
    return NULL;
}

bool interests_visit_key(struct interests *interests, int index, struct slice key, uint64_t hash,
                         interest_visitor *visit, void *context) {
    if (!interests_in_shard(interests, hash)) return false;
    unsigned shard = shard_of_hash(hash);
    pthread_mutex_lock(&interests->parts[shard].mutex);
    struct interest_queue *queue = map_get(&interests->parts[shard].queues, key);
    bool stopped = queue && visit_from(queue->members.next, queue, index, visit, context);
    pthread_mutex_unlock(&interests->parts[shard].mutex);
    return stopped;
}

bool interests_take(struct interests *interests, int index, struct slice key, bool resumes,
                    interest_visitor *visit, void *context) {
    unsigned shard = shard_of_hash(hash_of(key));
    pthread_mutex_lock(&interests->parts[shard].mutex);
    struct interest_queue *queue = map_get(&interests->parts[shard].queues, key);
    if (queue && !resumes) queue->bookmark = queue->members.next;
    struct interest *taken =
        queue ? visit_from(queue->bookmark, queue, index, visit, context) : NULL;
    if (taken) {
        queue->bookmark = &taken->link;
        unlist(interests, taken);
    }
    pthread_mutex_unlock(&interests->parts[shard].mutex);
    return taken;
}

void interests_visit_all(struct interests *interests, interest_visitor *visit, void *context) {
    for (unsigned shard = 0; shard < SHARD_COUNT; shard++) {
        if (!interests->key_counts[shard]) continue;
        pthread_mutex_lock(&interests->parts[shard].mutex);
        struct table_walk walk = {0};
        for (struct interest_queue *queue;
             (queue = map_next(&interests->parts[shard].queues, &walk));)
            LINK_EACH (struct interest, interest, &queue->members, link) visit(interest, context);
        pthread_mutex_unlock(&interests->parts[shard].mutex);
    }
}
