/* acl_check.h: who a client is, and whether it may make a request.
 * Contract: for a client that is signed in and unrestricted, a check is one comparison. A replaying
 *           client is unrestricted. Each refusal goes into the ACL log.
 * Threads:  the client's worker, unless a call says otherwise. */
#pragma once
#include "engine/acl/acl_directory.h"
#include "engine/admission/occasion.h"
#include "engine/client/client.h"

/* Signing in */

void acl_begin_as_default(
    struct client *client); /* As a new connection does. Any thread, for a new one. */

/* On failure it writes the error, and the client stays who it was. `command` is for the log. */
enum status acl_sign_in(struct client *client, struct slice name, struct slice password,
                        struct slice command, struct reply *reply);

/* Checking a request whose arity is right */

/* If not, appends the error. */
bool acl_allows(struct client *client, const struct request *request, enum occasion occasion,
                struct buffer *error);

/* These only ask, and log nothing. The second is for a command that works its keys out. */
bool acl_would_allow(struct client *client, const struct request *request);
bool acl_reads_any_key(const struct args *args);

/* Puts a refusal into words. A client is told which key or channel only in a dry run. */
void acl_explain(const struct user *user, const struct request *request, struct verdict verdict,
                 bool names_object, struct buffer *out);

/* Taking rights away. These disconnect at once, except that the `caller` first gets its reply. */

/* Call it after changing the directory, with every shard still held. */
void acl_disconnect_deleted_users(struct client *caller);

/* With the client list's lock, or on the client's own worker. */
void acl_disconnect_if_forbidden(struct client *client, struct client *caller, enum topic_kind kind,
                                 struct slice topic);

bool acl_is_current(const struct client *client); /* Whether no user has changed since it looked. */
