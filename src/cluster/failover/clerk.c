#include "cluster/failover/clerk.h"

#include <unistd.h>

#include "cluster/etcd/gateway.h"
#include "cluster/peers/agent.h"
#include "cluster/sync/watcher.h"

enum { REST_US = 100 * 1000 };

static struct agent agent;
static void (*listener)(void);
static clerk_job *_Atomic current;
static atomic_bool is_started, is_failing, doubts_earlier_life;
static _Atomic uint64_t doubts, settled_doubts;

bool clerk_is_idle(void) { return !current; }
bool clerk_is_failing(void) { return is_failing; }
bool clerk_has_doubt(void) { return settled_doubts != doubts; }
bool clerk_doubts_earlier_life(void) { return doubts_earlier_life; }

void clerk_doubt_earlier_life(void) {
    doubts_earlier_life = true;
    doubts++;
}

enum change_result clerk_change(struct db *db, map_editor *edit, void *context,
                                struct buffer *error) {
    enum change_result result = change_map(db, edit, context, error);
    doubts += result == CHANGE_IN_DOUBT;
    return result;
}

static void settle(struct db *db, struct buffer *error) {
    uint64_t known_doubts = doubts;
    if (!change_settle(db, error)) return;
    doubts_earlier_life = false;
    settled_doubts = known_doubts;
}

static void only_read(struct db *db, struct buffer *error) {}

/* The read comes first since, unlike a write, it can be given up early and leaves no doubt. */
static void run(struct task *task) {
    struct buffer error = {0};
    gateway_hurry_reads();
    if (change_catch_up(agent.db, &error)) current(agent.db, &error);
    is_failing = error.size;
    buffer_free(&error);
    if (is_failing) {
        watcher_start_over();
        listener();
        usleep(REST_US);
    }
    current = NULL;
    listener();
}

void clerk_offer(clerk_job *job) {
    static struct task task = {run};
    if (clerk_has_doubt()) job = settle;
    if (!job && is_failing) job = only_read;
    if (!job || !is_started || current) return;
    current = job;
    loop_post(agent.loop, &task);
}

void clerk_prepare(void (*on_done)(void)) {
    agent_prepare(&agent);
    listener = on_done;
}

void clerk_start(void) {
    agent_start(&agent, "failover-clerk");
    is_started = true;
}
