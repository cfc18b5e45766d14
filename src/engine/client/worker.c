#include "engine/client/worker.h"

#include "engine/stats/statistics.h"
#include "memory/memory.h"
#include "sync/thread_slot.h"

enum {
    CLOCK_FRESH_US = 50,
    KEPT_BUFFER = READ_SIZE * 3 / 2,
};

static unsigned worker_count, spare_count;
static _Atomic int extra_workers;
static clockid_t cpu_clocks[THREAD_SLOTS];
static unsigned clock_count;

void workers_set_count(unsigned count, unsigned spares) {
    worker_count = count;
    spare_count = spares;
}

unsigned workers_count(void) { return worker_count; }
unsigned workers_with_spares(void) { return worker_count + spare_count; }

void workers_add_thread(pthread_t thread) {
    pthread_getcpuclockid(thread, &cpu_clocks[clock_count++]);
}

static int64_t read_us(clockid_t clock) {
    struct timespec used = {0};
    clock_gettime(clock, &used);
    return used.tv_sec * 1000000 + used.tv_nsec / 1000;
}

int64_t workers_cpu_us(void) {
    int64_t sum = 0;
    for (unsigned i = 0; i < clock_count; i++) sum += read_us(cpu_clocks[i]);
    return sum;
}

/* In Linux, the two lowest bits of a thread's clock choose what it counts. */
struct cpu_time workers_first_cpu_time(void) {
    enum { KIND_BITS = 3, USER_AND_SYSTEM = 0, USER = 1 };
    clockid_t thread = cpu_clocks[0] & ~KIND_BITS;
    int64_t user_us = read_us(thread | USER);
    return (struct cpu_time){user_us, read_us(thread | USER_AND_SYSTEM) - user_us};
}

bool workers_run_alone(void) { return !atomic_load_explicit(&extra_workers, memory_order_relaxed); }
void workers_count_extra(int change) { extra_workers += change; }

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
    worker->serves_others = !worker->serves_others;
}

void worker_trim(struct worker *worker) {
    struct worker_scratch *scratch = worker->scratch;
    if (scratch->spare_output.capacity > KEPT_BUFFER) {
        buffer_free(&scratch->spare_output);
        statistics_add(ENGINE_REPLY_SHRINKS, 1);
    }
    if (scratch->input.capacity > KEPT_BUFFER) buffer_free(&scratch->input);
    scratch->input.size = 0;
    buffer_reserve(&scratch->input, READ_SIZE);
}

size_t worker_prefetch(struct worker *worker, int db_id, struct request *requests, size_t count) {
    db_select(worker->db, db_id);
    size_t done =
        requests_prefetch(requests, count, &worker->scratch->plan, worker->db, workers_run_alone());
    statistics_add(ENGINE_PREFETCHES, 1);
    statistics_add(ENGINE_PIPELINED_COMMANDS, (int64_t)done);
    worker->ticks = clock_ticks();
    return done;
}

struct worker *worker_create(void) {
    struct worker *worker = memory_alloc_lines(sizeof *worker);
    worker->db = db_create();
    worker->scratch = memory_alloc_zeroed(sizeof *worker->scratch);
    return worker;
}

void worker_destroy(struct worker *worker) {
    VECTOR_FREE(&worker->scratch->batch.words);
    words_free(&worker->scratch->batch.unquoted);
    plan_free(&worker->scratch->plan);
    memory_free(worker->scratch);
    db_destroy(worker->db);
    memory_free(worker);
}
