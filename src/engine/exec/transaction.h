/* transaction.h: the commands that a client has queued since MULTI. */
#pragma once
#include "engine/request/request.h"

struct client;

struct transaction {
    VECTOR(struct request) requests; /* Their words are copies. */
    size_t bytes;
    unsigned any_flags, all_flags; /* Those that any request's command has, and that all have. */
    bool doomed;                   /* A command was refused, so EXEC will be. */
};

void transaction_queue(struct client *client, const struct request *request);
void transaction_discard(struct client *client); /* Also forgets its watches. */
