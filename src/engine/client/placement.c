#include "engine/client/placement.h"

#include "engine/client/client.h"

enum { BUSY_TURNS = 16, PACE_WINDOW_MS = 50 };

static struct worker *emptiest_of_first(unsigned count) {
    static _Atomic unsigned turn; /* Ties go round, so that short connections spread too. */
    unsigned first = turn++;
    struct worker *best = worker_at(first % count);
    for (unsigned i = 1; i < count; i++) {
        struct worker *worker = worker_at((first + i) % count);
        if (worker->client_count < best->client_count) best = worker;
    }
    return best;
}

struct worker *placement_choose(void) {
    return emptiest_of_first(workers_count());
}

static bool counts_as_busy(struct pace *pace, int64_t now_ms) {
    if ((uint64_t)(now_ms - pace->since_ms) > PACE_WINDOW_MS) *pace = (struct pace){now_ms};
    return ++pace->turns >= BUSY_TURNS;
}

static bool can_each_have_a_worker(void) {
    int64_t clients = 0;
    for (unsigned id = 0; id < workers_count(); id++) clients += worker_at(id)->client_count;
    return clients <= workers_count();
}

void placement_review(struct client *client) {
    struct worker *worker = client->worker;
    if (LIKELY(worker->id < workers_with_a_cpu()) || client->link_ops) return;
    if (!counts_as_busy(&client->pace, worker_now_ms(worker))) return;
    client->pace.turns = 0;
    if (!can_each_have_a_worker()) client_move(client, emptiest_of_first(workers_with_a_cpu()));
}
