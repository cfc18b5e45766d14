/* client_wait.h: a client whose reply will come later, from whoever claims it first.
 * Contract: exactly one of a server, the timeout, CLIENT UNBLOCK and the disconnect wins the claim.
 *           Meanwhile the client's further input is kept and not run. The command counts as a call
 *           only once it is answered. */
#pragma once
#include <stdatomic.h>

#include "formats/resp/reply.h"
#include "net/loop.h"

struct client;

enum { NO_TIMEOUT = 0 };

struct wait_kind {
    /* Writes the reply for giving up. It may run on any thread, once that has the claim.
     * NULL is for a command that has yet to run: giving up only makes the client try it again. */
    void (*reply_timeout)(struct client *client, struct reply *reply);
    /* On the client's worker, as the wait ends: makes sure that nobody can find it any more. */
    void (*withdraw)(struct client *client);
};

enum { WAIT_IDLE, WAIT_OPEN, WAIT_CLAIMED, WAIT_ANSWERED };

struct wait {
    _Atomic int state;
    /* Fixed while it lasts, so whoever has the claim may read them. */
    const struct wait_kind *kind;
    void *details; /* One block, which is freed when nobody can be reading it. */
    bool resp3, silent;
    struct timer timer;
    int64_t ticks; /* The time that serving it took, set by whoever has the claim. */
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
void wait_refuse(struct client *client, struct reply *error); /* Likewise, but as a rejection. */
bool wait_give_up(struct client *client, const char *error);  /* NULL gives the timeout's reply. */

/* For the client's worker. */
void wait_resume_if_answered(struct client *client);
void wait_abandon(struct client *client);
