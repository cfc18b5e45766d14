/* client_description.h: a client's line of CLIENT LIST, without its end.
 * Threads: any. The first two need the client list's lock, and the last takes it. */
#pragma once
#include "engine/client/client.h"

int64_t client_age_seconds(const struct client *client);
void client_describe(const struct client *client, struct buffer *out);
void client_describe_by_id(uint64_t id, struct buffer *out); /* Nothing, if there is none. */
