#include "engine/client/worker.h"

#include "memory/memory.h"
#include "os/thread.h"
#include "sync/thread_slot.h"

enum {
    CLOCK_FRESH_US = 50,
    KEPT_BUFFER = READ_SIZE * 3 / 2,
};

static struct worker *workers[MAX_WORKERS];
static unsigned worker_count, cpu_count;

unsigned workers_count(void) { return worker_count; }
unsigned workers_with_spares(void) { return worker_count; }
unsigned workers_with_a_cpu(void) { return MIN(worker_count, cpu_count); }
struct worker *worker_at(unsigned id) {
    return workers[id];
}

bool worker_is_current(const struct worker *worker) {
    return !worker->thread_slot || worker->thread_slot == thread_slot;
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

void worker_trim(struct worker *worker) {
    struct worker_scratch *scratch = worker->scratch;
    if (scratch->spare_output.capacity > KEPT_BUFFER) buffer_free(&scratch->spare_output);
    if (scratch->input.capacity > KEPT_BUFFER) buffer_free(&scratch->input);
    scratch->input.size = 0;
    buffer_reserve(&scratch->input, READ_SIZE);
}

size_t worker_prefetch(struct worker *worker, int db_id, struct request *requests, size_t count) {
    db_select(worker->db, db_id);
    size_t done =
        requests_prefetch(requests, count, &worker->scratch->plan, worker->db, workers_run_alone());
    worker->ticks = clock_ticks();
    return done;
}

bool workers_run_alone(void) { return worker_count == 1; }

struct worker *worker_create(void) {
    struct worker *worker = memory_alloc_lines(sizeof *worker);
    worker->loop = loop_create();
    worker->db = db_create();
    worker->scratch = memory_alloc_zeroed(sizeof *worker->scratch);
    worker->sweeper.stride = 1;
    link_init_list(&worker->parked);
    link_init_list(&worker->held);
    return worker;
}

void worker_destroy(struct worker *worker) {
    VECTOR_FREE(&worker->scratch->batch.words);
    plan_free(&worker->scratch->plan);
    memory_free(worker->scratch);
    db_destroy(worker->db);
    loop_destroy(worker->loop);
    memory_free(worker);
}

static void wake(void *loop) { loop_wake(loop); }

void workers_create(unsigned count) {
    worker_count = count;
    cpu_count = thread_cpu_count();
    for (unsigned id = 0; id < count; id++) {
        struct worker *worker = workers[id] = worker_create();
        worker->id = id;
        worker->other_db = db_create();
        worker->other_scratch = memory_alloc_zeroed(sizeof *worker->other_scratch);
        worker->sweeper = (struct sweeper){.first_shard = id, .stride = count};
        db_set_waker(worker->db, id, wake, worker->loop);
        worker_trim(worker);
    }
}
