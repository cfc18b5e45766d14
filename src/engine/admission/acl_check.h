/* acl_check.h: who a client is, and whether it may make a request.
 * Contract: for a client that is signed in and unrestricted, a check is one comparison. A replaying
 *           client is unrestricted. Each refusal goes into the ACL log.
 * Threads:  the client's worker, unless a call says otherwise. */
#pragma once
#include "engine/acl/acl_directory.h"
#include "engine/client/client.h"

/* Signing in */

void acl_begin_as_default(
    struct client *client); /* As a new connection does. Any thread, for a new one. */

/* On failure it writes the error, and the client stays who it was. `command` is for the log. */
enum status acl_sign_in(struct client *client, struct slice name, struct slice password,
                        struct slice command, struct reply *reply);

static inline bool client_needs_password(const struct client *client) {
    return UNLIKELY(!client->auth.is_signed_in) && !(client->flags & CLIENT_REPLAYING) &&
           !directory_admits_anyone();
}

const char *client_user_name(const struct client *client); /* Or with the client list's lock. */

/* Checking a request whose arity is right */

enum access_occasion {
    ON_ARRIVAL,
    ON_EXEC,
    ON_SCRIPT_CALL,
    ON_WAKING, /* On the thread that has claimed the blocked client. */
};

static inline bool access_is_unrestricted(const struct client *client) {
    return LIKELY(client->auth.unrestricted_in == directory_generation);
}

static inline bool access_is_current(const struct client *client) {
    return LIKELY(client->auth.found_in == directory_generation);
}

bool access_examine(struct client *client, const struct request *request,
                    enum access_occasion occasion, struct reply *reply);

/* If not, writes the error. */
static inline bool access_allows(struct client *client, const struct request *request,
                                 enum access_occasion occasion, struct reply *reply) {
    return access_is_unrestricted(client) || access_examine(client, request, occasion, reply);
}

/* The same for a request that was allowed, now that its locks keep the users still. */
static inline bool access_still_allows(struct client *client, const struct request *request,
                                       enum access_occasion occasion, struct reply *reply) {
    return access_is_current(client) || access_examine(client, request, occasion, reply);
}

/* These only ask, and log nothing. The second is for a command that works its keys out. */
bool acl_would_allow(struct client *client, const struct request *request);
bool acl_reads_any_key(const struct args *args);

/* Puts a refusal into words. A client is told which key or channel only in a dry run. */
void acl_explain(const struct user *user, const struct request *request, struct verdict verdict,
                 bool names_object, struct buffer *out);

/* Taking rights away. Call these after changing the directory, with every shard still held.
 * They disconnect at once, except that the caller first gets its reply. */

void acl_disconnect_deleted_users(struct client *caller); /* Clients whose user is gone. */
void pubsub_disconnect_forbidden(struct client *caller, const struct user *only_or_null);

/* With the pub/sub lock, for a subscription that such a sweep may just have missed. */
void access_confirm_listener(struct client *client, enum topic_kind kind, struct slice name);
