#include "engine/exec/pipeline.h"

#include "engine/client/client_memory.h"
#include "engine/client/client_wait.h"
#include "engine/client/inbox.h"
#include "engine/client/limits.h"
#include "engine/client/output.h"
#include "engine/client/placement.h"
#include "engine/exec/disconnect.h"
#include "engine/exec/durability.h"
#include "engine/exec/input.h"
#include "engine/exec/withholding.h"
#include "engine/pubsub/pubsub.h"
#include "store/changelog/journal.h"
#include "sync/counter.h"
#include "sync/pause_point.h"

enum {
    HOLD_US = 250,
    BLOCKED_INPUT = 1024 * 1024,
    LOG_BACKLOG_LIMIT = 1024 * 1024,
};

static bool is_parked(const struct client *client) { return client->flags & CLIENT_PARKED; }

/* Ending a turn */

static bool send_for_link(struct client *client) {
    return UNLIKELY(client->link_ops) && client->link_ops->send && client->link_ops->send(client);
}

static bool is_ending(const struct client *client) {
    return client->flags & (CLIENT_CLOSING | CLIENT_INPUT_ENDED);
}

/* A blocked client that has hung up goes at once, or it might be served an element and lose it. */
static bool has_left(const struct client *client) {
    return is_ending(client) && wait_is_open(client);
}

/* How much input a client may have waiting before it is no longer read. We see a hang-up only after
 * reading all that came before it, so a client in BLPOP or the like is read further than others. A
 * paused replica goes on reading its master's stream, or the master would drop it. */
static size_t input_allowance(const struct client *client) {
    if (is_parked(client)) return SMALL_LEFTOVER;
    if (LIKELY(!(client->flags & CLIENT_BLOCKED)) || client->flags & CLIENT_MASTER) return SIZE_MAX;
    return client->wait.kind && client->wait.kind->reply_timeout ? BLOCKED_INPUT : SMALL_LEFTOVER;
}

/* TCP holds back what is not read. After a hang-up, the little that the socket has is read. */
static unsigned input_events(const struct client *client) {
    if (is_ending(client)) return 0;
    return input_kept(client).size > input_allowance(client) ? WATCH_HANGUP : WATCH_READ;
}

/* The first client of a round merges the journal for them all. */
static void note_writes_sent(struct client *client) {
    if (journal_streams() && client_has_new_write(client))
        client->last_write = durability_positions();
    client->ran_flags = 0;
}

/* Returns whether any that is left waits for the socket, and not only for the fence. */
static bool send_output(struct client *client) {
    size_t allowance = withholding_allowance(client);
    size_t sent = client->killed ? 0 : output_send(client, allowance);
    if (LIKELY(!client->withheld.term)) return client->reply.bytes.size || send_for_link(client);
    withholding_note_sent(client, sent);
    if (client->withheld.term) link_append(&client->reactor->withheld, &client->held_link);
    return client->withheld.cleared;
}

static void send_and_watch(struct client *client) {
    client->worker = client->reactor->worker;
    link_remove(&client->held_link);
    if (!(client->flags & CLIENT_BLOCKED)) note_writes_sent(client);
    client_publish_state(client);
    bool awaits_socket = send_output(client);
    bool has_commands = is_parked(client) || client->flags & (CLIENT_BACKLOGGED | CLIENT_BLOCKED);
    if (UNLIKELY(limits_has_idle_timeout()) && !has_commands) limits_check_idleness(client);
    bool has_output = awaits_socket || client->reply.bytes.size;
    if (client->killed || has_left(client) || (is_ending(client) && !has_commands && !has_output)) {
        client_free(client);
        return;
    }
    unsigned wanted = input_events(client) | (awaits_socket ? WATCH_WRITE : 0U);
    if (!loop_watch(client->reactor->loop, &client->connection.watch,
                    connection_events_for(&client->connection, wanted)))
        client_kill(client);
    client_publish_buffers(client);
    client_memory_end_turn(client);
    if (!is_parked(client)) placement_review(client);
}

/* Replies that tell of nothing unlogged leave first. If the disk has failed, a write has happened
 * but may not last. Neither OK nor an error would be true, so its client is disconnected. */
static void release_held(struct reactor *reactor) {
    LINK_EACH (struct client, client, &reactor->held, held_link) {
        if (client->is_running) /* It is in the middle of a new turn. */
            link_remove(&client->held_link);
        else if (durability_covers(client->seen_units))
            send_and_watch(client);
    }
    if (link_list_is_empty(&reactor->held)) return;
    bool is_safe = durability_make_safe();
    LINK_EACH (struct client, client, &reactor->held, held_link) {
        if (!is_safe && client->ran_flags & CMD_WRITE && client->reply.bytes.size &&
            !(client->flags & CLIENT_REPLAYING))
            client_kill(client);
        send_and_watch(client);
    }
}

static void release_withheld(struct reactor *reactor) {
    size_t count = link_count(&reactor->withheld);
    for (struct link *link; count-- > 0 && (link = link_pop(&reactor->withheld));) {
        struct client *client = CONTAINER_OF(link, struct client, held_link);
        if (!client->is_running) send_and_watch(client);
    }
}

void pipeline_release_held(struct reactor *reactor) {
    release_held(reactor);
    while (withholding_has_news(reactor)) release_withheld(reactor);
}

static void hold_output(struct client *client) {
    struct reactor *reactor = client->reactor;
    if (UNLIKELY(client->withheld.term)) link_remove(&client->held_link);
    if (link_list_is_empty(&reactor->held)) reactor->held_since = client->worker->ticks;
    if (!link_is_listed(&client->held_link)) link_append(&reactor->held, &client->held_link);
    output_set_aside(client);
}

/* Output waits for the end of the loop's turn if the log has still to cover it. So does small
 * output, briefly: a peer with many connections is then woken once for them all. */
static void send_or_hold(struct client *client) {
    struct reactor *reactor = client->reactor;
    if (client->seen_units == UINT64_MAX || client->flags & CLIENT_REPLICA)
        client->seen_units = journal_units();
    bool awaits_log = !durability_covers(client->seen_units);
    size_t size = reply_size(&client->reply);
    if (!awaits_log && (size == 0 || size > SMALL_OUTPUT || client->link_ops)) {
        send_and_watch(client);
        return;
    }
    hold_output(client);
    int64_t held_ticks = client->worker->ticks - reactor->held_since;
    bool is_due = awaits_log ? durability_lag() > LOG_BACKLOG_LIMIT
                             : held_ticks > HOLD_US * clock_ticks_per_us();
    if (is_due || has_left(client)) release_held(reactor);
}

static void end_turn(struct client *client) {
    if (UNLIKELY(is_parked(client)) && !link_is_listed(&client->parked_link))
        link_append(&client->reactor->parked, &client->parked_link);
    if (UNLIKELY(client->flags & CLIENT_BLOCKED)) wait_start_timer(client);
    if (UNLIKELY(client->burst.receivers.count) &&
        (!(client->flags & CLIENT_BACKLOGGED) || inbox_burst_is_due(client)))
        inbox_end_burst(client);
    inbox_drain(client);
    limits_check_output(client);
    send_or_hold(client);
}

/* Taking a turn */

static void come_home(struct task *task) {
    struct client *client = CONTAINER_OF(task, struct client, homecoming);
    client->is_running = false;
    pipeline_on_task(&client->task);
}

/* The reactor has gone on under a spare, so nothing of it that is on this stack may be touched. */
static COLD _Noreturn void leave_reactor(struct client *client) {
    struct worker *worker = client->worker;
    client->homecoming.run = come_home;
    loop_post(client->reactor->loop, &client->homecoming);
    longjmp(worker->on_relief, 1);
}

static void read_and_run(struct client *client, bool readable) {
    struct worker *worker = client->worker;
    client->is_running = true;
    if (!worker->serves_others) reactor_lend(client->reactor, client, clock_ticks());
    input_read_and_run(client, readable);
    if (!worker->serves_others && UNLIKELY(!reactor_reclaim(worker, client))) leave_reactor(client);
    client->is_running = false;
}

static void take_turn(struct client *client, bool readable) {
    struct reactor *reactor = client->reactor;
    client->worker = reactor->worker;
    ASSERT_SERVES(client);
    if (UNLIKELY(!link_is_listed(&client->reactor_link)))
        link_append(&reactor->clients, &client->reactor_link);
    tally_add(&reactor->client_turns, 1);
    output_borrow(client);
    if (client->flags & CLIENT_BLOCKED) wait_resume_if_answered(client);
    if (UNLIKELY(client->has_lost_channels)) pubsub_drop_lost_channels(client);
    if (readable || client->input.size) read_and_run(client, readable);
    end_turn(client);
}

void pipeline_on_ready(struct watch *watch, unsigned events) {
    struct client *client = CONTAINER_OF(watch, struct client, connection.watch);
    PAUSE_POINT("ready", "client");
    if (client->is_running || client->flags & CLIENT_BACKLOGGED) return; /* It has a task. */
    take_turn(client, events & connection_events_for(&client->connection, input_events(client)));
}

void pipeline_on_task(struct task *task) {
    struct client *client = CONTAINER_OF(task, struct client, task);
    if (client->is_running) return;
    client->flags &= ~(unsigned)CLIENT_BACKLOGGED;
    take_turn(client, false);
}

void pipeline_retry_parked(struct reactor *reactor) {
    size_t count = link_count(&reactor->parked);
    for (struct link *link; count-- > 0 && (link = link_pop(&reactor->parked));) {
        struct client *client = CONTAINER_OF(link, struct client, parked_link);
        client->flags &= ~(unsigned)CLIENT_PARKED;
        take_turn(client, false);
    }
}

/* Slow commands */

/* A client that was parked has been relieved while it only read. Its homecoming parks it again. */
void pipeline_go_on_without(struct client *slow) {
    loop_watch(slow->reactor->loop, &slow->connection.watch, 0);
    link_remove(&slow->held_link);
    link_remove(&slow->parked_link);
}

void pipeline_serve_others(struct client *client) {
    struct worker *worker = client->worker;
    struct reactor *reactor = client->reactor;
    if (!reactor_reclaim(worker, client)) return;
    inbox_post_in_burst(NULL);
    journal_try_merge();
    worker_swap_scratch(worker);
    loop_turn(reactor->loop, 0);
    pipeline_retry_parked(reactor);
    pipeline_release_held(reactor);
    worker_swap_scratch(worker);
    reactor_lend(reactor, client, reactor->lent_ticks);
    client_wake(client); /* In case a turn was skipped meanwhile. */
}
