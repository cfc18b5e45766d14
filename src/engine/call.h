/* call.h: runs one handler, for a caller that has already taken its locks. */
#pragma once
#include "engine/client.h"

/* Whether the command exists and has the right number of words. If not, writes the error. */
bool call_is_well_formed(const struct request *request, struct reply *reply);

/* Runs it in the client's database, writes its reply or error, logs it and counts it. */
enum status call(struct client *client, const struct request *request, struct reply *reply);
