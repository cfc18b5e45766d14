/* call.h: runs one handler, for a caller that has already taken its locks. */
#pragma once
#include "engine/client/client.h"
#include "engine/stats/command_log.h"

/* Runs it in the client's database, writes its reply or error, logs it and counts it. A doomed
 * script, and any command of one, gives STATUS_DOOMED and does none of that. */
enum status call(struct client *client, const struct request *request, struct reply *reply);

/* The same from inside EXEC or a script, where nothing may block. */
enum status call_nested(struct client *client, const struct request *request, struct reply *reply);

/* Runs a blocked client's command for it, in the selected database, on the thread that serves it.
 * Returns the ticks that it took. */
int64_t call_again(struct db *db, const struct client *client, const struct request *request,
                   struct reply *reply);

/* Runs and counts a data command with a lone key, in a deputy of the client's db (store/deputy.h).
 * The reply must be empty. `*ticks` has the time, and gets the time at which the command ended. */
enum status call_as_deputy(struct db *deputy, struct client *client, const struct request *request,
                           struct reply *reply, int64_t *ticks);

/* What this thread is running, or NULL. A signal handler may ask. */
const struct known_command *call_running_command(void);

/* Logs a command whose request or reply was large. */
COLD void call_note_large(const struct client *client, const struct request *request,
                          enum command_log log, size_t size);
