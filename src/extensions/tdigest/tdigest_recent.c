#include "extensions/tdigest/tdigest_recent.h"

#include "memory/memory.h"
#include "sync/thread_slot.h"

enum { KEPT_SUMMARIES = 64, KEPT_BYTES = 1 << 20 };

struct recent {
    struct tdigest_stamp stamp; /* No digest has a zeroed one. */
    struct summary *summary;
};

/* A thread that ends leaves its own to the next. */
static struct cache {
    struct recent recents[KEPT_SUMMARIES];
    size_t bytes;
} caches[THREAD_SLOTS];

static void forget(struct cache *cache, struct recent *recent) {
    cache->bytes -= memory_size(recent->summary);
    memory_free(recent->summary);
    *recent = (struct recent){0};
}

const struct summary *tdigest_summary(const struct tdigest *digest) {
    if (tdigest_count(digest) == 0) return NULL;
    struct tdigest_stamp stamp = tdigest_stamp(digest);
    struct cache *cache = &caches[thread_slot];
    struct recent *recent = &cache->recents[stamp.id % KEPT_SUMMARIES];
    if (recent->stamp.id == stamp.id && recent->stamp.version == stamp.version)
        return recent->summary;

    forget(cache, recent);
    for (size_t i = 0; cache->bytes > KEPT_BYTES; i++) forget(cache, &cache->recents[i]);
    *recent = (struct recent){stamp, summary_create(digest)};
    cache->bytes += memory_size(recent->summary);
    return recent->summary;
}
