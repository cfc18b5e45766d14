#include "engine/client/worker.h"

#include "engine/admission/memory_limit.h"
#include "engine/exec/pipeline.h"
#include "engine/stats/latency.h"
#include "memory/memory.h"
#include "os/thread.h"
#include "store/reclaim/compactor.h"

enum {
    CLOCK_FRESH_US = 50,
    KEPT_BUFFER = READ_SIZE * 3 / 2,
    PARKED_RETRY_MS = 1,
    SWEEP_PERIOD_MS = 100,
    SWEEP_SLICE_US = 500, /* While there is more to sweep, a slice runs every millisecond. */
};

static struct worker *workers[MAX_WORKERS];
static unsigned worker_count, cpu_count;

unsigned workers_count(void) { return worker_count; }
unsigned workers_with_a_cpu(void) { return MIN(worker_count, cpu_count); }
struct worker *worker_at(unsigned id) {
    return workers[id];
}

int64_t worker_now_ms(struct worker *worker) {
    uint64_t age = (uint64_t)(worker->ticks - worker->now_ms_ticks);
    if (UNLIKELY(age > (uint64_t)(CLOCK_FRESH_US * clock_ticks_per_us()))) {
        worker->now_ms = clock_unix_ms();
        worker->now_ms_ticks = worker->ticks;
    }
    return worker->now_ms;
}

void worker_swap_scratch(struct worker *worker) {
    struct db *db = worker->db;
    struct worker_scratch *scratch = worker->scratch;
    worker->db = worker->other_db;
    worker->scratch = worker->other_scratch;
    worker->other_db = db;
    worker->other_scratch = scratch;
}

/* Lets go of what large frames and replies have needed. */
static void scratch_trim(struct worker_scratch *scratch) {
    if (scratch->spare_output.capacity > KEPT_BUFFER) buffer_free(&scratch->spare_output);
    if (scratch->input.capacity > KEPT_BUFFER) buffer_free(&scratch->input);
    scratch->input.size = 0;
    buffer_reserve(&scratch->input, READ_SIZE);
}

static struct worker_scratch *scratch_create(void) {
    struct worker_scratch *scratch = memory_alloc_zeroed(sizeof *scratch);
    scratch_trim(scratch);
    return scratch;
}

static void sweep(struct timer *timer) {
    struct worker *worker = CONTAINER_OF(timer, struct worker, sweep_timer);
    int64_t start = clock_ticks();
    bool finished = sweeper_run(&worker->sweeper, worker->db, SWEEP_SLICE_US);
    latency_note("expire-cycle", clock_ticks() - start);
    if (finished) {
        scratch_trim(worker->scratch);
        memory_flush_thread();
    }
    loop_set_timer(worker->loop, timer, finished ? SWEEP_PERIOD_MS : 1);
}

/* One worker does this for the whole server. */
static void tend_memory(struct timer *timer) {
    struct worker *worker = workers[0];
    bool has_more = memory_limit_enforce(worker->db);
    has_more |= compactor_run(worker->db, SWEEP_SLICE_US);
    loop_set_timer(worker->loop, timer, has_more ? 1 : SWEEP_PERIOD_MS);
}

static void run(void *context) {
    struct worker *worker = context;
    /* Otherwise workers that share CPUs would interrupt each other, even with a lock held. */
    if (worker_count > cpu_count) thread_stop_preempting();
    loop_set_timer(worker->loop, &worker->sweep_timer, SWEEP_PERIOD_MS);
    struct timer memory_timer = {.on_due = tend_memory};
    if (worker->id == 0) loop_set_timer(worker->loop, &memory_timer, SWEEP_PERIOD_MS);
    for (bool waits_for_lock = false;;) {
        loop_turn(worker->loop, waits_for_lock ? PARKED_RETRY_MS : -1);
        pipeline_retry_parked(worker);
        pipeline_release_held(worker);
        /* A place in line for the token that no client wants any more would hold up the others. */
        waits_for_lock = !db_end_idle_wait(worker->db) || !link_list_is_empty(&worker->parked);
    }
}

static void wake(void *loop) { loop_wake(loop); }

static struct worker *worker_create(unsigned id, unsigned count) {
    struct worker *worker = memory_alloc_lines(sizeof *worker);
    worker->id = id;
    worker->loop = loop_create();
    worker->db = db_create();
    worker->scratch = scratch_create();
    worker->other_db = db_create();
    worker->other_scratch = scratch_create();
    worker->sweeper = (struct sweeper){.first_shard = id, .stride = count};
    worker->sweep_timer.on_due = sweep;
    link_init_list(&worker->parked);
    link_init_list(&worker->held);
    db_set_waker(worker->db, id, wake, worker->loop);
    return worker;
}

void workers_start(unsigned count) {
    worker_count = count;
    cpu_count = thread_cpu_count();
    for (unsigned id = 0; id < count; id++) workers[id] = worker_create(id, count);
    for (unsigned id = 0; id < count; id++)
        pthread_detach(thread_start("worker", run, workers[id]));
}
