/* optimism.h: the engine's part in a script that runs without the token (store/optimistic.h).
 * Contract: nothing that a client could see is counted, logged or sent until the run is certain.
 *           Whatever is too rare to be worth holding back settles the run first.
 * Threads:  the client's worker. */
#pragma once
#include "engine/client/client.h"

bool optimism_suits(const struct client *client); /* For the script that it is about to run. */

/* Locks the keys of a script's next command, and for an optimistic script makes sure that the
 * command can be undone. Fails if the script is doomed. The request must have been admitted. */
bool optimism_prepare(struct client *client, const struct request *request);

/* A successful command is counted only if its script's run is kept. */
void optimism_hold_call(struct client *client, const struct known_command *command, int64_t ticks);
void optimism_release_calls(bool are_kept);

/* Ends the client's script. If that was doomed, returns false, and it must start again. */
bool optimism_end(struct client *client);
