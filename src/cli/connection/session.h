/* session.h: a conversation with one server. It follows the commands that change who is signed in,
 * the database and the protocol, so that a new connection can go on where a lost one stopped.
 * Contract:  a call that fails has printed an error. No command is ever sent twice.
 * Ownership: the caller frees answers. */
#pragma once
#include "cli/connection/answer.h"
#include "cli/terminal/phrase.h"

struct session;

struct session *session_open(const struct endpoint *endpoint); /* Or NULL. */
void session_close(struct session *session);

const struct endpoint *session_endpoint(const struct session *session); /* As it is now. */
struct channel *session_channel(const struct session *session);
bool session_is_in_transaction(const struct session *session);
bool session_is_watching(const struct session *session);

/* Connects again if the connection has failed. Within a transaction it fails instead, so that a
 * command that was meant to be queued does not run at once. */
bool session_revive(struct session *session);

/* Goes on at another server, or stays where it is if that fails. An empty host is the same one. */
bool session_move(struct session *session, struct slice host, int64_t port);

void session_queue(struct session *session, struct phrase command);
void session_flush(struct session *session);
struct answer *session_receive(struct session *session); /* Flushes first. NULL on failure. */
bool session_complain(const struct session *session);    /* Prints the channel's failure. */

/* Sends a command and returns its answer. An error from the server is a failure too. */
struct answer *session_ask(struct session *session, struct phrase command);
bool session_tell(struct session *session, struct phrase command); /* And drops the answer. */

/* Takes note of what a user's command has changed. */
void session_follow(struct session *session, struct phrase command, const struct answer *answer);
