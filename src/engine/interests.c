#include "engine/interests.h"

#include "base/memory.h"
#include "store/databases.h"

struct interest *interests_add(struct interests *interests, struct client *client, int index,
                               struct slice key) {
    unsigned shard = shard_of_hash(hash_of(key));
    struct interest *interest = NEW(struct interest, client, index, shard);
    struct map *queues = &interests->parts[shard].queues;
    pthread_mutex_lock(&interests->parts[shard].mutex);
    interest->queue = map_get(queues, key);
    if (!interest->queue) {
        interest->queue = map_add(queues, key, sizeof(struct link));
        link_init_list(interest->queue);
        interests->key_counts[shard]++;
    }
    link_append(interest->queue, &interest->link);
    pthread_mutex_unlock(&interests->parts[shard].mutex);
    return interest;
}

void interests_remove(struct interests *interests, struct interest *interest) {
    unsigned shard = interest->shard;
    pthread_mutex_lock(&interests->parts[shard].mutex);
    link_remove(&interest->link);
    if (link_list_is_empty(interest->queue)) {
        map_remove(&interests->parts[shard].queues, interest->queue);
        interests->key_counts[shard]--;
    }
    pthread_mutex_unlock(&interests->parts[shard].mutex);
    memory_free(interest);
}

size_t interests_key_count(const struct interests *interests) {
    size_t count = 0;
    for (unsigned shard = 0; shard < SHARD_COUNT; shard++) count += interests->key_counts[shard];
    return count;
}

bool interests_visit_key(struct interests *interests, int index, struct slice key, uint64_t hash,
                         interest_visitor *visit, void *context) {
    if (!interests_in_shard(interests, hash)) return false;
    unsigned shard = shard_of_hash(hash);
    bool stopped = false;
    pthread_mutex_lock(&interests->parts[shard].mutex);
    struct link *queue = map_get(&interests->parts[shard].queues, key);
    for (struct link *at = queue ? queue->next : NULL; at != queue && !stopped; at = at->next) {
        struct interest *interest = CONTAINER_OF(at, struct interest, link);
        stopped = (index == ALL_DATABASES || interest->index == index) && visit(interest, context);
    }
    pthread_mutex_unlock(&interests->parts[shard].mutex);
    return stopped;
}

void interests_visit_all(struct interests *interests, interest_visitor *visit, void *context) {
    for (unsigned shard = 0; shard < SHARD_COUNT; shard++) {
        if (!interests->key_counts[shard]) continue;
        pthread_mutex_lock(&interests->parts[shard].mutex);
        struct table_walk walk = {0};
        for (struct link *queue; (queue = map_next(&interests->parts[shard].queues, &walk));)
            LINK_EACH (struct interest, interest, queue, link) visit(interest, context);
        pthread_mutex_unlock(&interests->parts[shard].mutex);
    }
}
