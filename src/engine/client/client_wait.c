#include "engine/client/client_wait.h"

#include "engine/client/client.h"
#include "engine/client/inbox.h"
#include "engine/stats/statistics.h"

static _Atomic int64_t blocked_clients, timed_clients;

static void time_out(struct timer *timer) {
    wait_give_up(CONTAINER_OF(timer, struct client, wait.timer), NULL);
}

static void prepare(struct client *client, const struct wait_kind *kind, void *details,
                    int64_t timeout_ms) {
    ASSERT_SERVES(client);
    struct wait *wait = &client->wait;
    wait->kind = kind;
    wait->details = details;
    wait->ticks = 0;
    wait->resp3 = client->reply.resp3;
    wait->silent = client->reply_mode != REPLY_ON;
    wait->has_timeout = timeout_ms != NO_TIMEOUT;
    bool has_own_timer = kind && kind->on_timer;
    wait->timer.on_due = has_own_timer ? kind->on_timer : wait->has_timeout ? time_out : NULL;
    if (wait->timer.on_due) timer_aim(&wait->timer, has_own_timer ? 1 : timeout_ms);
    client->flags |= CLIENT_BLOCKED;
    client_publish_facts(client);
}

void wait_begin(struct client *client, const struct wait_kind *kind, void *details,
                int64_t timeout_ms) {
    ASSERT(client->wait.state == WAIT_IDLE);
    prepare(client, kind, details, timeout_ms);
    client->wait.state = WAIT_OPEN;
    timed_clients += timeout_ms != NO_TIMEOUT;
    blocked_clients++;
}

void wait_begin_claimed(struct client *client) {
    prepare(client, NULL, NULL, NO_TIMEOUT);
    client_retain(client);
    client->wait.state = WAIT_CLAIMED;
    inbox_expect_answer(client);
}

bool wait_is_open(const struct client *client) {
    return client->wait.state == WAIT_OPEN && !client->killed;
}

bool wait_claim(struct client *client) {
    if (!atomic_compare_exchange_strong(&client->wait.state, &(int){WAIT_OPEN}, WAIT_CLAIMED))
        return false;
    client_retain(client);
    inbox_expect_answer(client);
    timed_clients -= client->wait.has_timeout;
    blocked_clients--;
    return true;
}

static void deliver(struct client *client, struct reply *reply) {
    inbox_post_answer(client, client->wait.silent ? S("") : buffer_slice(&reply->bytes));
    buffer_free(&reply->bytes);
    client_release(client);
}

void wait_answer(struct client *client, struct reply *reply) {
    statistics_count_call(client->facts.last_command, client->wait.ticks);
    deliver(client, reply);
}

void wait_refuse(struct client *client, struct reply *error) { deliver(client, error); }

/* Returns false if its command had yet to run, and so is only to be tried again. */
static bool answer_unserved(struct client *client, const char *error) {
    struct reply reply = {.resp3 = client->wait.resp3};
    if (!client->wait.kind->reply_timeout) {
        deliver(client, &reply);
        return false;
    }
    if (error) {
        reply_error(&reply, "%s", error);
        statistics_count_failure(client->facts.last_command, &reply, 0);
    } else {
        client->wait.kind->reply_timeout(client, &reply);
    }
    wait_answer(client, &reply);
    return true;
}

bool wait_give_up(struct client *client, const char *error) {
    return wait_claim(client) && answer_unserved(client, error);
}

void wait_dismiss(struct client *client, const char *error) {
    if (!wait_claim(client)) return;
    client->wait.is_last = client->wait.kind->reply_timeout;
    answer_unserved(client, error);
}

void wait_start_timer(struct client *client) {
    if (client->wait.state == WAIT_OPEN && client->wait.timer.on_due)
        loop_start_timer(client->reactor->loop, &client->wait.timer);
}

static void end_wait(struct client *client) {
    ASSERT_SERVES(client);
    loop_cancel_timer(client->reactor->loop, &client->wait.timer);
    if (client->wait.kind) client->wait.kind->withdraw(client);
    client->flags &= ~(unsigned)CLIENT_BLOCKED;
}

void wait_resume_if_answered(struct client *client) {
    if (client->wait.state != WAIT_ANSWERED) return;
    end_wait(client);
    memory_free(client->wait.details);
    client->wait.details = NULL;
    client->wait.state = WAIT_IDLE;
    if (!client->wait.is_last) return;
    inbox_drain(client); /* A closing client would get no mail. */
    client->flags |= CLIENT_CLOSING;
}

void wait_abandon(struct client *client) {
    if (!(client->flags & CLIENT_BLOCKED)) return;
    if (wait_claim(client)) client_release(client);
    end_wait(client);
}

static void write_info(struct info *info) {
    info_int(info, "blocked_clients", blocked_clients);
    info_int(info, "clients_in_timeout_table", timed_clients);
}

const struct info_part wait_info[] = {{INFO_CLIENTS, write_info}, {0}};
