#include "cluster/sync/watcher.h"

#include "base/log.h"
#include "base/rng.h"
#include "cluster/etcd/gateway.h"
#include "cluster/peers/agent.h"
#include "cluster/sync/change.h"
#include "cluster/sync/stored_map.h"
#include "cluster/view/view.h"
#include "sync/mutex.h"

enum { RETRY_MS = 250, PAUSE_MS = 10 };

static struct agent agent;
static atomic_bool must_start_over;

static struct mutex mutex = MUTEX(RANK_LEAF);
static struct buffer trouble;

void watcher_start_over(void) { must_start_over = true; }

bool watcher_is_in_touch(struct buffer *out) {
    mutex_lock(&mutex);
    bool is_in_touch = !trouble.size;
    if (out) buffer_append(out, buffer_slice(&trouble));
    mutex_unlock(&mutex);
    return is_in_touch;
}

/* A cause that repeats is logged once. */
static void report(struct buffer *error) {
    mutex_lock(&mutex);
    bool is_news = !slice_equal(buffer_slice(error), buffer_slice(&trouble));
    trouble.size = 0;
    buffer_append(&trouble, buffer_slice(error));
    mutex_unlock(&mutex);
    if (is_news && error->size)
        log_write(LOG_WARNING, "The cluster's map cannot change: %s", buffer_text(error));
    if (is_news && !error->size) log_write(LOG_NOTICE, "In touch with etcd again");
    buffer_free(error);
}

/* Anything odd ends the watch. Reading afresh then says what is wrong. */
static bool goes_on(bool has_changes, void *context) {
    const struct map_reading *reading = context;
    const struct cluster_map *own = view_acquire();
    bool is_ours = id_equal(own->head.seed, reading->map->head.seed) && *own->head.seed.text;
    cluster_map_release(own);
    if (!is_ours || reading->error->size || (has_changes && cluster_map_fault(reading->map)))
        return false;
    if (has_changes) view_offer(agent.db, cluster_map_copy(reading->map), true);
    return !must_start_over;
}

/* A node that is alone has nothing to follow, but finds out whether its settings are right. */
static struct cluster_map *read_and_report(struct db *db, int64_t *revision) {
    const struct cluster_map *own = view_acquire();
    bool is_alone = own->local.standing == ALONE;
    cluster_map_release(own);
    struct buffer error = {0};
    if (is_alone) cluster_map_release(stored_map_read(NULL, &error));
    struct cluster_map *map = is_alone ? NULL : change_read_afresh(db, revision, &error);
    report(&error);
    return map;
}

static void follow(struct timer *timer) {
    int64_t revision;
    struct buffer problem = {0}, error = {0};
    must_start_over = false;
    struct map_reading reading = {read_and_report(agent.db, &revision), &problem};
    if (reading.map)
        etcd_watch(revision, (struct etcd_watcher){stored_map_take, goes_on, &reading}, &error);
    bool has_failed = error.size || !watcher_is_in_touch(NULL);
    if (has_failed || reading.map)
        loop_set_timer(agent.loop, timer,
                       has_failed ? RETRY_MS + (int64_t)rng_below(rng_of_thread(), RETRY_MS)
                                  : PAUSE_MS);
    cluster_map_release(reading.map);
    buffer_free(&problem);
    buffer_free(&error);
}

static struct timer timer = {follow};

static void resume(struct task *task) {
    if (!timer.place) loop_set_timer(agent.loop, &timer, 0);
}

void watcher_note_new_map(void) {
    static struct task task = {resume};
    loop_post(agent.loop, &task);
}

void watcher_prepare(void) {
    agent_prepare(&agent);
    loop_set_timer(agent.loop, &timer, 0);
}

void watcher_start(struct db *db) {
    int64_t revision;
    cluster_map_release(read_and_report(db, &revision));
    gateway_hang_up();
    agent_start(&agent, "etcd-watch");
}
