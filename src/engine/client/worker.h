/* worker.h: a thread that owns some clients and runs their commands itself.
 * Threads: a worker's fields belong to its thread, unless they say otherwise. */
#pragma once
#include <stdatomic.h>

#include "base/clock.h"
#include "engine/request/batch.h"
#include "net/loop.h"
#include "store/locks/locks.h"
#include "store/reclaim/sweeper.h"

enum { MAX_WORKERS = MAX_WAKERS, READ_SIZE = 64 * 1024 };

/* What a worker needs while it serves one client. */
struct worker_scratch {
    struct batch batch;
    struct plan plan; /* Prefetching, ACL checks and locking each overwrite it. */
    struct buffer input, spare_output;
};

struct worker {
    unsigned id;
    unsigned thread_slot; /* Of its thread, or 0 if it has none. */
    struct loop *loop;    /* Any thread may post to it. */
    struct db *db;
    struct worker_scratch *scratch;
    struct db *other_db; /* With this second pair it serves others from inside a slow script. */
    struct worker_scratch *other_scratch;
    _Atomic int64_t client_count; /* For any thread. */

    struct link parked; /* Clients that could not get a lock, in order. */
    struct link held;   /* Clients whose output waits for the end of this turn of the loop. */
    int64_t held_since;

    int64_t ticks;  /* When the last command ended, or the batch began. */
    int64_t now_ms; /* The date, as of `now_ms_ticks`. */
    int64_t now_ms_ticks;

    struct sweeper sweeper;
    struct timer sweep_timer;
};

/* A worker that has no thread, for whoever replays commands. */
struct worker *worker_create(void);
void worker_destroy(struct worker *worker);

/* The server's own. exec/worker_loop.h runs them. */
void workers_create(unsigned count);
unsigned workers_count(void);
unsigned workers_with_spares(void);
unsigned workers_with_a_cpu(void); /* How many of them can run at once. */
struct worker *worker_at(unsigned id);

bool worker_is_current(const struct worker *worker); /* Whether the caller is its thread. */

void worker_swap_scratch(struct worker *worker); /* And its db. */
void worker_trim(struct worker *worker); /* Lets go of what large frames and replies have needed. */

bool workers_run_alone(void); /* Whether only one of them is running commands at present. */

/* Returns how many of the requests it has prefetched for. */
size_t worker_prefetch(struct worker *worker, int db_id, struct request *requests, size_t count);

/* The date as of `worker->ticks`, to within 50 microseconds. It seldom has to read the clock. */
int64_t worker_now_ms(struct worker *worker);
