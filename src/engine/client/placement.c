#include "engine/client/placement.h"

#include "engine/stats/statistics.h"
#include "settings/settings.h"

/* A reactor's `shedding` is a percentage, under a number that tells one order from the next. */
enum { ORDER_STEP = 128, WHOLE_CLIENT = 100, FIRST_CREDIT = 25 };

enum { FOLLOW_LOAD, DEAL_EVENLY };
static _Atomic int64_t policy = FOLLOW_LOAD;

static _Atomic unsigned in_use = 1;
static _Atomic uint64_t latest_takers;
static _Atomic unsigned turn; /* Goes round the reactors. */

bool placement_follows_load(void) { return policy == FOLLOW_LOAD; }

struct reactor *placement_choose(void) {
    unsigned count = in_use, first = count > 1 ? turn++ : 0;
    struct reactor *best = reactor_at(first % count);
    for (unsigned i = 1; policy == DEAL_EVENLY && i < count; i++) {
        struct reactor *reactor = reactor_at((first + i) % count);
        if (reactor->client_count < best->client_count) best = reactor;
    }
    return best;
}

static void move(struct client *client, struct reactor *to) {
    statistics_add(ENGINE_MOVED_CONNECTIONS, 1);
    client_move(client, to);
}

/* Gathering */

/* A client that is running, parked or held has a turn to finish, and moves after that. */
static void gather(struct task *task) {
    struct reactor *reactor = CONTAINER_OF(task, struct reactor, gathering);
    LINK_EACH (struct client, client, &reactor->clients, reactor_link)
        if (reactor->id >= in_use && !client->is_running && !link_is_listed(&client->parked_link) &&
            !link_is_listed(&client->held_link))
            move(client, placement_choose());
}

void placement_use(unsigned reactor_count) {
    unsigned before = atomic_exchange(&in_use, reactor_count);
    workers_count_extra((int)reactor_count - (int)before);
    for (unsigned id = 0; id < before; id++) {
        placement_shed(reactor_at(id), 0, 0);
        if (id >= reactor_count) loop_post(reactor_at(id)->loop, &reactor_at(id)->gathering);
    }
}

void placement_start(void) {
    for (unsigned id = 0; id < workers_count(); id++) reactor_at(id)->gathering.run = gather;
    if (policy == DEAL_EVENLY) placement_use(workers_count());
}

/* Shedding */

void placement_shed(struct reactor *reactor, unsigned percent, uint64_t takers) {
    static unsigned orders;
    if (percent) latest_takers = takers;
    if (percent || reactor->shedding)
        reactor->shedding = percent ? ++orders * ORDER_STEP + percent : 0;
}

static struct reactor *next_taker(void) {
    uint64_t all = latest_takers;
    for (unsigned skipped = turn++ % (unsigned)__builtin_popcountll(all); skipped > 0; skipped--)
        all &= all - 1;
    return reactor_at((unsigned)__builtin_ctzll(all));
}

/* Each client that has a turn counts once. A lone one never earns the credit for a move. */
static NOT_INLINE void shed_if_due(struct client *client, unsigned order) {
    struct reactor *reactor = client->reactor;
    if (reactor->shedding_seen != order) reactor->credit = FIRST_CREDIT;
    reactor->shedding_seen = client->shedding_seen = order;
    reactor->credit += (int)(order % ORDER_STEP);
    if (reactor->credit < WHOLE_CLIENT) return;
    reactor->credit -= WHOLE_CLIENT;
    move(client, next_taker());
}

void placement_review(struct client *client) {
    unsigned order = client->reactor->shedding;
    if (UNLIKELY(client->reactor->id >= in_use))
        move(client, placement_choose());
    else if (UNLIKELY(order) && order != client->shedding_seen)
        shed_if_due(client, order);
}

static const char *const policies[] = {"load", "even", NULL};

const struct setting placement_settings[] = {
    {"worker-placement", SETTING_CHOICE, &policy, .choices = policies, .flags = SETTING_FIXED,
     .summary = "Whether connections follow the load, and share one worker while that is enough; "
                "or are dealt evenly to all workers as they arrive, and stay there."},
    {0},
};
