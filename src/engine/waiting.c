#include "engine/waiting.h"

#include "engine/client.h"
#include "engine/statistics.h"

enum { IDLE, OPEN, CLAIMED, ANSWERED };

static _Atomic int64_t blocked_clients, timed_clients;

static void time_out(struct timer *timer) {
    wait_give_up(CONTAINER_OF(timer, struct client, wait.timer), NULL);
}

void wait_begin(struct client *client, const struct wait_kind *kind, void *details,
                int64_t timeout_ms) {
    struct wait *wait = &client->wait;
    wait->kind = kind;
    wait->details = details;
    wait->resp3 = client->reply.resp3;
    wait->silent = client->reply_mode != REPLY_ON;
    wait->timer.on_due = timeout_ms == NO_TIMEOUT ? NULL : time_out;
    if (wait->timer.on_due) loop_set_timer(client->worker->loop, &wait->timer, timeout_ms);
    client->flags |= CLIENT_BLOCKED;
    client_publish_facts(client);
    wait->state = OPEN;
    timed_clients += timeout_ms != NO_TIMEOUT;
    blocked_clients++;
}

bool wait_is_open(const struct client *client) {
    return client->wait.state == OPEN && !client->killed;
}

bool wait_claim(struct client *client) {
    if (!atomic_compare_exchange_strong(&client->wait.state, &(int){OPEN}, CLAIMED)) return false;
    client_retain(client);
    timed_clients -= client->wait.timer.on_due != NULL;
    blocked_clients--;
    return true;
}

/* The second post wakes a client that took the reply before it could see the new state. */
void wait_answer(struct client *client, struct reply *reply) {
    if (!client->wait.silent) inbox_post(client, buffer_slice(&reply->bytes));
    buffer_free(&reply->bytes);
    client->wait.state = ANSWERED;
    inbox_post(client, S(""));
    client_release(client);
}

bool wait_give_up(struct client *client, const char *error) {
    if (!wait_claim(client)) return false;
    struct reply reply = {.resp3 = client->wait.resp3};
    if (error) {
        reply_error(&reply, "%s", error);
        statistics_count_failure(client->facts.last_command, &reply, 0);
    } else {
        client->wait.kind->reply_timeout(client, &reply);
    }
    wait_answer(client, &reply);
    return true;
}

static void end_wait(struct client *client) {
    loop_cancel_timer(client->worker->loop, &client->wait.timer);
    client->wait.kind->withdraw(client);
    client->flags &= ~(unsigned)CLIENT_BLOCKED;
}

void wait_resume_if_answered(struct client *client) {
    if (client->wait.state != ANSWERED) return;
    end_wait(client);
    memory_free(client->wait.details);
    client->wait.details = NULL;
    client->wait.state = IDLE;
    inbox_drain(client);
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
