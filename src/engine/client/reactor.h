/* reactor.h: an event loop and the clients that it serves.
 *
 * One worker runs each. While that worker is inside a client's commands, the reactor is lent out:
 * if the commands are slow, a spare worker takes it over, and the first becomes a spare after them.
 *
 *   run by A --lend--> lent --reclaim--> run by A
 *                        \--take over--> run by B, and A's reclaim fails
 *
 * Threads: its fields belong to the worker that runs it, unless they say otherwise. */
#pragma once
#include "engine/client/worker.h"
#include "net/loop.h"
#include "store/reclaim/sweeper.h"

struct reactor {
    unsigned id;
    struct loop *loop; /* Any thread may post to it. */
    struct worker *worker;
    int64_t created_ticks; /* Fixed. */

    struct link clients; /* All that have had a turn here. */
    struct link parked;  /* Those that could not get a lock, in order. */
    struct link held;    /* Those whose output waits for the end of this turn of the loop. */
    int64_t held_since;

    /* exec/withholding.h */
    struct link withheld; /* Those whose output waits for the fence. */
    atomic_bool is_withholding;
    uint64_t fence_changes;
    uint64_t covered_units; /* This many would outlive a failover in this term. */
    unsigned covered_term;

    struct sweeper sweeper;
    struct timer sweep_timer;

    /* placement.h */
    struct task gathering;
    unsigned shedding_seen;
    int credit;

    /* For any thread. */
    _Atomic int64_t client_count, client_turns, reads, writes;
    _Atomic int64_t busy_rounds; /* Turns of the loop in which some client had a turn. */
    struct client *_Atomic lent_for;
    _Atomic int64_t lent_ticks;
    _Atomic unsigned shedding;
};

/* One with its own worker and no thread, for whoever replays commands. */
struct reactor *reactor_create(void);
void reactor_destroy(struct reactor *reactor);

/* The server's own, one for each of workers_count. */
void reactors_create(void);
struct reactor *reactor_at(unsigned id);
unsigned reactors_count(void); /* 0 until they have all been made. */

/* A worker must not touch the reactor between these, nor ever again if the second fails. */
void reactor_lend(struct reactor *reactor, struct client *client, int64_t since_ticks);
bool reactor_reclaim(struct worker *worker, struct client *client);

bool reactor_is_stuck(const struct reactor *reactor); /* It has been lent for a while. */

/* Returns the client whose commands were slow, or NULL if they have just ended. */
struct client *reactor_take_over(struct reactor *reactor, struct worker *spare);

/* For the one thread that looks out for stuck reactors. It returns true, early, when one is lent.
 */
bool reactors_await_work(int64_t most_ms);
