#include "engine/exec/worker_loop.h"

#include "engine/admission/memory_limit.h"
#include "engine/exec/pipeline.h"
#include "engine/stats/latency.h"
#include "os/thread.h"
#include "store/reclaim/compactor.h"
#include "sync/thread_slot.h"

enum {
    PARKED_RETRY_MS = 1,
    SWEEP_PERIOD_MS = 100,
    SWEEP_SLICE_US = 500, /* While there is more to sweep, a slice runs every millisecond. */
};

static void sweep(struct timer *timer) {
    struct worker *worker = CONTAINER_OF(timer, struct worker, sweep_timer);
    int64_t start = clock_ticks();
    bool finished = sweeper_run(&worker->sweeper, worker->db, SWEEP_SLICE_US);
    latency_note("expire-cycle", clock_ticks() - start);
    if (finished) {
        worker_trim(worker);
        memory_flush_thread();
    }
    loop_set_timer(worker->loop, timer, finished ? SWEEP_PERIOD_MS : 1);
}

/* One worker does this for the whole server. */
static void tend_memory(struct timer *timer) {
    struct worker *worker = worker_at(0);
    bool has_more = memory_limit_enforce(worker->db);
    has_more |= compactor_run(worker->db, SWEEP_SLICE_US);
    loop_set_timer(worker->loop, timer, has_more ? 1 : SWEEP_PERIOD_MS);
}

static void run(void *context) {
    struct worker *worker = context;
    worker->thread_slot = thread_slot;
    /* Otherwise workers that share CPUs would interrupt each other, even with a lock held. */
    if (workers_count() > workers_with_a_cpu()) thread_stop_preempting();
    worker->sweep_timer.on_due = sweep;
    loop_set_timer(worker->loop, &worker->sweep_timer, SWEEP_PERIOD_MS);
    struct timer memory_timer = {.on_due = tend_memory};
    if (worker->id == 0) loop_set_timer(worker->loop, &memory_timer, SWEEP_PERIOD_MS);
    for (bool waits_for_lock = false;;) {
        ASSERT(!thread_holds_a_shard() && !thread_uses_token() && mutex_none_held());
        loop_turn(worker->loop, waits_for_lock ? PARKED_RETRY_MS : -1);
        pipeline_retry_parked(worker);
        pipeline_release_held(worker);
        /* A place in line for the token that no client wants any more would hold up the others. */
        waits_for_lock = !db_end_idle_wait(worker->db) || !link_list_is_empty(&worker->parked);
    }
}

void workers_start(unsigned count) {
    workers_create(count);
    for (unsigned id = 0; id < count; id++)
        pthread_detach(thread_start("worker", run, worker_at(id)));
}
