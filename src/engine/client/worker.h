/* worker.h: a thread that runs commands, and what it needs for that.
 * Threads: a worker's fields belong to its thread. */
#pragma once
#include <pthread.h>
#include <setjmp.h>
#include <stdatomic.h>

#include "base/clock.h"
#include "engine/request/batch.h"
#include "store/locks/locks.h"

enum { MAX_WORKERS = MAX_WAKERS, READ_SIZE = 64 * 1024 };

/* What a worker needs while it serves one client. */
struct worker_scratch {
    struct batch batch;
    struct plan plan; /* Prefetching, ACL checks and locking each overwrite it. */
    struct buffer input, spare_output;
};

struct worker {
    unsigned thread_slot;    /* Of its thread, or 0 if it has none. */
    struct reactor *reactor; /* The one that it runs, or NULL for a spare. */
    jmp_buf on_relief;       /* Where it goes on once a spare has taken that over. */
    struct db *db;
    struct worker_scratch *scratch;
    struct db *other_db; /* With this second pair it serves others from inside a slow script. */
    struct worker_scratch *other_scratch;
    bool serves_others;

    int64_t ticks;  /* When the last command ended, or the batch began. */
    int64_t now_ms; /* The date, as of `now_ms_ticks`. */
    int64_t now_ms_ticks;
};

struct worker *worker_create(void);
void worker_destroy(struct worker *worker);

bool worker_is_current(const struct worker *worker); /* Whether the caller is its thread. */

void worker_swap_scratch(struct worker *worker); /* And its db. It switches `serves_others`. */
void worker_trim(struct worker *worker); /* Lets go of what large frames and replies have needed. */

/* Returns how many of the requests it has prefetched for. */
size_t worker_prefetch(struct worker *worker, int db_id, struct request *requests, size_t count);

/* The date as of `worker->ticks`, to within 50 microseconds. It seldom has to read the clock. */
int64_t worker_now_ms(struct worker *worker);

/* The server's own workers, which workers/worker_loop.h starts. These are for any thread. */
void workers_set_count(unsigned count, unsigned spares);
unsigned workers_count(void);
unsigned workers_with_spares(void);

void workers_add_thread(pthread_t thread); /* Each, before anyone asks for the next. */
int64_t workers_cpu_us(void);

struct cpu_time {
    int64_t user_us, system_us;
};
struct cpu_time workers_first_cpu_time(void);

/* Whether only one of them has commands to run at present. It is a hint, which may be stale. */
bool workers_run_alone(void);
void workers_count_extra(int change); /* As a further one starts or stops having commands. */
