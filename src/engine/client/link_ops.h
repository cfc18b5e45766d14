/* link_ops.h: what makes a client one end of a link between servers, and not an ordinary one.
 * Ownership: it lives inside the link's own state, which `end` frees.
 * Threads:   each call is made on the client's worker. All but `run` and `end` may be NULL. */
#pragma once
#include "engine/request/request.h"

struct client;

struct link_ops {
    /* Takes the place of dispatch. `frame` is the request as it arrived, and may have no words. */
    bool (*run)(struct client *client, const struct request *request, struct slice frame);
    /* A handler failed, perhaps inside EXEC. `error` is its reply. */
    void (*note_failure)(struct client *client, const struct request *request, struct slice error);
    /* A command has run, and its locks are still held. */
    void (*before_unlock)(struct client *client);
    /* Writes to the connection once earlier replies have left. Returns whether more is to come. */
    bool (*send)(struct client *client);
    void (*end)(struct client *client);
    /* It may run many commands from the start of the input at once, before any is parsed
     * for `run`. Returns the size of those that it ran. */
    size_t (*run_many)(struct client *client, struct slice input);
};
