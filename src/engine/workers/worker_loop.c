#include "engine/workers/worker_loop.h"

#include <semaphore.h>

#include "engine/admission/memory_limit.h"
#include "engine/client/placement.h"
#include "engine/exec/pipeline.h"
#include "engine/stats/latency.h"
#include "engine/stats/statistics.h"
#include "engine/workers/overseer.h"
#include "os/thread.h"
#include "store/changelog/effects.h"
#include "store/keyspace/statistics.h"
#include "store/reclaim/compactor.h"
#include "sync/heartbeat.h"
#include "sync/thread_slot.h"

enum {
    SPARES = 2,
    RETRY_MS = 1,
    SWEEP_PERIOD_MS = 100,
    SWEEP_SLICE_US = 500, /* While there is more to sweep, a slice runs every millisecond. */
};

static sem_t spare_call;

/* Chores */

static void tidy(struct worker *worker) {
    worker_trim(worker);
    memory_flush_thread();
}

static void sweep(struct timer *timer) {
    struct reactor *reactor = CONTAINER_OF(timer, struct reactor, sweep_timer);
    heartbeat();
    int64_t start = clock_ticks();
    bool finished = sweeper_run(&reactor->sweeper, reactor->worker->db, SWEEP_SLICE_US);
    int64_t ticks = clock_ticks() - start;
    latency_note("expire-cycle", ticks);
    store_count(STORE_SWEEP_TICKS, ticks);
    store_count(STORE_UNFINISHED_SWEEPS, !finished);
    if (finished) tidy(reactor->worker);
    loop_set_timer(reactor->loop, timer, finished ? SWEEP_PERIOD_MS : 1);
}

/* One reactor does this for the whole server. */
static void tend_memory(struct timer *timer) {
    struct reactor *reactor = reactor_at(0);
    bool has_more = memory_limit_enforce(reactor->worker->db);
    has_more |= compactor_run(reactor->worker->db, SWEEP_SLICE_US);
    loop_set_timer(reactor->loop, timer, has_more ? 1 : SWEEP_PERIOD_MS);
}

/* Running a reactor */

static _Noreturn void run_reactor(struct worker *worker) {
    struct reactor *reactor = worker->reactor;
    heartbeat();
    for (;;) {
        ASSERT(!thread_holds_a_shard() && !thread_uses_token() && mutex_none_held());
        pipeline_retry_parked(reactor);
        pipeline_release_held(reactor);
        bool must_retry = !journal_try_merge();
        /* A place in line for the token that no client wants any more would hold up the others. */
        must_retry |= !db_end_idle_wait(worker->db) || !link_list_is_empty(&reactor->parked);
        int64_t client_turns = reactor->client_turns;
        loop_turn(reactor->loop, must_retry ? RETRY_MS : -1);
        tally_add(&reactor->busy_rounds, reactor->client_turns != client_turns);
    }
}

/* Spares */

static void call_spare(void) {
    int calls;
    sem_getvalue(&spare_call, &calls);
    if (calls < SPARES) sem_post(&spare_call);
}

static bool take_over_stuck_reactor(struct worker *spare) {
    for (unsigned id = 0; id < workers_count(); id++) {
        struct reactor *reactor = reactor_at(id);
        struct client *slow = reactor_is_stuck(reactor) ? reactor_take_over(reactor, spare) : NULL;
        if (!slow) continue;
        workers_count_extra(1);
        statistics_add(ENGINE_RELIEVED_WORKERS, 1);
        pipeline_go_on_without(slow);
        return true;
    }
    return false;
}

static void stand_down(struct worker *worker) {
    workers_count_extra(-1);
    while (!db_end_idle_wait(worker->db)) continue;
    tidy(worker);
    heartbeat_rest();
}

static void work(void *context) {
    struct worker *const worker = context;
    worker->thread_slot = thread_slot;
    /* Otherwise workers that share CPUs would interrupt each other, even with a lock held. */
    if (!placement_follows_load() && workers_count() > thread_cpu_count()) thread_stop_preempting();
    if (setjmp(worker->on_relief)) stand_down(worker);
    while (!worker->reactor && (sem_wait(&spare_call) != 0 || !take_over_stuck_reactor(worker)))
        continue;
    run_reactor(worker);
}

static void start_thread(struct worker *worker) {
    worker->other_db = db_create();
    worker->other_scratch = memory_alloc_zeroed(sizeof *worker->other_scratch);
    db_defer_merging(worker->db);
    worker_trim(worker);
    workers_add_thread(thread_start("worker", work, worker));
}

void workers_start(unsigned count) {
    static struct timer memory_timer = {.on_due = tend_memory};
    unsigned spares = count > 1 ? SPARES : 0;
    workers_set_count(count, spares);
    reactors_create();
    placement_start();
    sem_init(&spare_call, 0, 0);
    loop_set_timer(reactor_at(0)->loop, &memory_timer, SWEEP_PERIOD_MS);
    for (unsigned id = 0; id < count; id++) {
        struct reactor *reactor = reactor_at(id);
        reactor->sweep_timer.on_due = sweep;
        loop_set_timer(reactor->loop, &reactor->sweep_timer, SWEEP_PERIOD_MS);
        start_thread(reactor->worker);
    }
    for (unsigned i = 0; i < spares; i++) start_thread(worker_create());
    if (spares) overseer_start(call_spare);
}
