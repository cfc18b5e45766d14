/* locking.h: works out which shards a request needs, and tries for them. */
#pragma once
#include "engine/client/client.h"

bool locking_try(struct client *client, const struct request *request); /* All, or nothing. */
