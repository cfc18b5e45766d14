#include "engine/client/reactor.h"

#include "memory/memory.h"

enum { STUCK_US = 2000 };

static struct reactor *reactors[MAX_WORKERS];
static _Atomic unsigned reactor_count;

static struct loop *lookout; /* Only for its way to sleep and be woken. */
static atomic_bool lookout_sleeps;

struct reactor *reactor_create(void) {
    struct reactor *reactor = memory_alloc_lines(sizeof *reactor);
    reactor->loop = loop_create();
    reactor->created_ticks = clock_ticks();
    reactor->worker = worker_create();
    reactor->worker->reactor = reactor;
    reactor->sweeper.stride = 1;
    link_init_list(&reactor->clients);
    link_init_list(&reactor->parked);
    link_init_list(&reactor->held);
    link_init_list(&reactor->withheld);
    return reactor;
}

void reactor_destroy(struct reactor *reactor) {
    worker_destroy(reactor->worker);
    loop_destroy(reactor->loop);
    memory_free(reactor);
}

static void wake(void *loop) { loop_wake(loop); }

void reactors_create(void) {
    lookout = loop_create();
    for (unsigned id = 0; id < workers_count(); id++) {
        struct reactor *reactor = reactors[id] = reactor_create();
        reactor->id = id;
        reactor->sweeper = (struct sweeper){.first_shard = id, .stride = workers_count()};
        wakers_set(id, wake, reactor->loop);
        db_use_waker(reactor->worker->db, id);
    }
    reactor_count = workers_count();
}

unsigned reactors_count(void) { return reactor_count; }

struct reactor *reactor_at(unsigned id) {
    return reactors[id];
}

/* Lending */

void reactor_lend(struct reactor *reactor, struct client *client, int64_t since_ticks) {
    atomic_store_explicit(&reactor->lent_ticks, since_ticks, memory_order_relaxed);
    atomic_store_explicit(&reactor->lent_for, client, memory_order_release);
    if (UNLIKELY(lookout_sleeps) && atomic_exchange(&lookout_sleeps, false)) loop_wake(lookout);
}

bool reactor_reclaim(struct worker *worker, struct client *client) {
    struct reactor *reactor = worker->reactor;
    if (reactor && !atomic_compare_exchange_strong(&reactor->lent_for, &client, NULL))
        worker->reactor = NULL;
    return worker->reactor;
}

bool reactor_is_stuck(const struct reactor *reactor) {
    int64_t now = clock_ticks(); /* First, or a delay here would look like one there. */
    return reactor->lent_for && now - reactor->lent_ticks > STUCK_US * clock_ticks_per_us();
}

struct client *reactor_take_over(struct reactor *reactor, struct worker *spare) {
    struct client *client = atomic_exchange(&reactor->lent_for, NULL);
    if (!client) return NULL;
    reactor->worker = spare;
    spare->reactor = reactor;
    db_use_waker(spare->db, reactor->id);
    return client;
}

bool reactors_await_work(int64_t most_ms) {
    lookout_sleeps = true;
    loop_turn(lookout, (int)most_ms);
    return !atomic_exchange(&lookout_sleeps, false);
}
