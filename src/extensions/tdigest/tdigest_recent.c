#include "extensions/tdigest/tdigest_recent.h"

#include "memory/memory.h"

enum { KEPT_SUMMARIES = 64, KEPT_BYTES = 1 << 20 };

struct recent {
    struct tdigest_stamp stamp; /* No digest has a zeroed one. */
    struct summary *summary;
};

static _Thread_local struct recent recents[KEPT_SUMMARIES];
static _Thread_local size_t kept_bytes;

static void forget(struct recent *recent) {
    kept_bytes -= memory_size(recent->summary);
    memory_free(recent->summary);
    *recent = (struct recent){0};
}

const struct summary *tdigest_summary(const struct tdigest *digest) {
    if (tdigest_count(digest) == 0) return NULL;
    struct tdigest_stamp stamp = tdigest_stamp(digest);
    struct recent *recent = &recents[stamp.id % KEPT_SUMMARIES];
    if (recent->stamp.id == stamp.id && recent->stamp.version == stamp.version)
        return recent->summary;

    forget(recent);
    for (size_t i = 0; kept_bytes > KEPT_BYTES; i++) forget(&recents[i]);
    *recent = (struct recent){stamp, summary_create(digest)};
    kept_bytes += memory_size(recent->summary);
    return recent->summary;
}
