/* locking.h: works out which shards a request needs, and tries for them. */
#pragma once
#include "engine/client/client.h"

/* All, or nothing. On success the db has its time, from `now_ms` on, and the client's policy. */
bool locking_try(struct client *client, const struct request *request, int64_t now_ms);
