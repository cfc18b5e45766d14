/* client_wait.h: a client whose reply will come later, from whoever claims it first.
 *
 *   IDLE --begin--> OPEN --claim, on any thread--> CLAIMED --answer--> ANSWERED --resume--> IDLE
 *
 * Contract: exactly one of a writer, the timeout, CLIENT UNBLOCK and the disconnect wins the claim.
 *           Meanwhile the client's further input is kept and not run. The command counts as a call
 *           only once it is answered. */
#pragma once
#include "engine/client/client.h"

struct wait_kind {
    /* Writes the reply for giving up. It may run on any thread, once that has the claim.
     * NULL is for a command that has yet to run: giving up only makes the client try it again. */
    void (*reply_timeout)(struct client *client, struct reply *reply);
    /* On the client's worker, as the wait ends: makes sure that nobody can find it any more. */
    void (*withdraw)(struct client *client);
    /* Optional. It is first called at once, and sees to the timer and the timeout itself. */
    void (*on_timer)(struct timer *timer);
};

/* From a handler, which then returns STATUS_OK without replying. */
void wait_begin(struct client *client, const struct wait_kind *kind, void *details,
                int64_t timeout_ms);

/* The same for a wait that only the caller's own wait_answer can end. */
void wait_begin_claimed(struct client *client);

/* From any thread that keeps the client alive. A claim keeps it alive itself, until the answer. */
bool wait_is_open(const struct client *client);
bool wait_claim(struct client *client);
void wait_answer(struct client *client, struct reply *reply); /* Frees the reply. */
void wait_refuse(struct client *client, struct reply *error); /* Likewise, but counts no call. */
bool wait_give_up(struct client *client, const char *error);  /* NULL gives the timeout's reply. */
void wait_dismiss(struct client *client, const char *error);  /* And then closes the connection. */

/* For the client's worker. */
void wait_start_timer(struct client *client); /* After each turn, as a handler has no reactor. */
void wait_resume_if_answered(struct client *client);
void wait_abandon(struct client *client);
