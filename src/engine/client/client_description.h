/* client_description.h: a client's line of CLIENT LIST, without its end.
 * Threads: any. The last takes the client list's lock, and the others need it. */
#pragma once
#include "engine/client/client.h"

int64_t client_age_seconds(const struct client *client);
int64_t client_idle_seconds(const struct client *client);

struct letters {
    char text[24];
};

struct letters client_flag_letters(const struct client *client); /* "N" if it has none. */
struct letters client_capability_letters(const struct client *client);

void client_describe(const struct client *client, struct buffer *out);
void client_describe_by_id(uint64_t id, struct buffer *out); /* Nothing, if there is none. */
