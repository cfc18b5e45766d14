/* loop.h: one thread's event loop, with descriptors, timers and a mailbox of tasks.
 * Ownership: watches, timers and tasks live inside their owners, start zeroed but for their
 *            callback, and must be withdrawn before they are freed.
 * Threads:   loop_post and loop_wake are for any thread. The rest is for the loop's own,
 *            which may change even in the middle of a turn, if that turn never goes on. */
#pragma once
#include <stdint.h>

#include "base/link.h"

struct loop;

struct loop *loop_create(void);
void loop_destroy(struct loop *loop);

/* Waits up to `wait_ms`, or without limit if that is negative, and handles whatever is ready. A
 * callback may call loop_turn again. */
void loop_turn(struct loop *loop, int wait_ms);
void loop_wake(struct loop *loop);

/* For any thread: how long it has spent waiting so far, and how often it has waited. */
struct loop_load {
    int64_t idle_ticks, turns;
};
struct loop_load loop_load(const struct loop *loop);

enum { WATCH_READ = 1, WATCH_WRITE = 2, WATCH_HANGUP = 4 };

struct watch {
    int fd;
    /* An error on the descriptor counts as every event that was asked for. */
    void (*on_ready)(struct watch *watch, unsigned events);
    unsigned events;
};

/* Sets the events to watch for, and 0 stops watching. If epoll refuses, it logs that, changes
 * nothing and returns false. */
bool loop_watch(struct loop *loop, struct watch *watch, unsigned events);

/* For any thread: starts watching one that is not watched yet, if epoll allows. */
void loop_offer_watch(struct loop *loop, struct watch *watch, unsigned events);

struct timer {
    void (*on_due)(struct timer *timer);
    int64_t due_us;
    size_t place; /* In the heap, from 1; 0 when not set. */
};

void loop_set_timer(struct loop *loop, struct timer *timer, int64_t delay_ms); /* Fires once. */
void loop_cancel_timer(struct loop *loop, struct timer *timer);

/* loop_set_timer in two steps. A timer keeps its aim when it is cancelled, even for another loop.
 */
void timer_aim(struct timer *timer, int64_t delay_ms);
void loop_start_timer(struct loop *loop, struct timer *timer);

struct task {
    void (*run)(struct task *task);
    struct link link;
};

/* Runs the task once at the end of a turn, however often it is posted until then. */
void loop_post(struct loop *loop, struct task *task);
void loop_cancel_task(struct loop *loop, struct task *task);
