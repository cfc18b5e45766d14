#include "commands/keys/migrate_links.h"

#include "base/clock.h"
#include "memory/memory.h"
#include "sync/mutex.h"
#include "text/words.h"

enum { MOST_KEPT = 4, IDLE_MS = 10 * 1000 };

static struct mutex mutex = MUTEX(RANK_LEAF);
static struct kept_link {
    struct exchange *exchange;
    struct slice *name; /* From words_copy. */
    int64_t used_ms;
} links[MOST_KEPT]; /* The least recently used first. */
static size_t count;

static struct exchange *remove_at(size_t index) {
    ASSERT(mutex_is_held(&mutex));
    struct kept_link removed = links[index];
    memmove(links + index, links + index + 1, (--count - index) * sizeof *links);
    memory_free(removed.name);
    return removed.exchange;
}

struct exchange *migrate_links_take(struct slice name) {
    struct exchange *exchange = NULL;
    mutex_lock(&mutex);
    for (size_t i = count; i-- > 0 && !exchange;)
        if (slice_equal(*links[i].name, name)) exchange = remove_at(i);
    mutex_unlock(&mutex);
    if (!exchange || !connection_has_hung_up(exchange_connection(exchange))) return exchange;
    exchange_close(exchange);
    return NULL;
}

void migrate_links_keep(struct slice name, struct exchange *exchange) {
    mutex_lock(&mutex);
    struct exchange *oldest = count == MOST_KEPT ? remove_at(0) : NULL;
    links[count++] = (struct kept_link){exchange, words_copy(&name, 1), clock_steady_ms()};
    mutex_unlock(&mutex);
    if (oldest) exchange_close(oldest);
}

void migrate_links_close_idle(void) {
    mutex_lock(&mutex);
    struct exchange *idle =
        count && clock_steady_ms() - links[0].used_ms > IDLE_MS ? remove_at(0) : NULL;
    mutex_unlock(&mutex);
    if (idle) exchange_close(idle);
}

size_t migrate_links_count(void) {
    mutex_lock(&mutex);
    size_t kept = count;
    mutex_unlock(&mutex);
    return kept;
}
