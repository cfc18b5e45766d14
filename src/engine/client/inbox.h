/* inbox.h: how other threads send bytes to a client: messages, invalidations and late replies.
 * Threads: the inbox has a leaf lock. Posting needs the client to be kept alive, by a registry's
 *          lock or by client_retain. */
#pragma once
#include <pthread.h>
#include <stdatomic.h>

#include "memory/buffer.h"

struct client;

struct inbox {
    pthread_mutex_t mutex;
    struct buffer bytes;
    size_t answer_at; /* How much came before the claim of the client's wait. */
    bool closed;
    atomic_bool has_mail;
};

void inbox_post(struct client *client, struct slice bytes);

/* The first follows a wait's claim, and holds its reply's place. The second delivers that reply and
 * marks the wait answered. So what serving the client causes, such as an invalidation, comes after.
 */
void inbox_expect_answer(struct client *client);
void inbox_post_answer(struct client *client, struct slice reply);

/* For the client's worker. The first moves the mail to its output: never call it mid-reply. */
void inbox_drain(struct client *client);
void inbox_close(struct client *client);
