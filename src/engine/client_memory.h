/* client_memory.h: what all clients hold together, and `maxmemory-clients`.
 * Threads: a client's own worker counts for it. Any thread may read the totals. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

struct client;

/* Call it after each turn, and as output piles up. If the total has grown past the limit, it kills
 * the largest clients. */
void client_memory_recount(struct client *client);
/* Once it is off the roster and has no buffers. */
void client_memory_forget(struct client *client);

/* Whether it could hold this much without being evicted, if it were the only client. */
bool client_memory_allows(const struct client *client, int64_t bytes);

int64_t client_memory_total(bool of_replicas);
