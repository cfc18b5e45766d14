/* client_memory.h: what all clients hold together, and `maxmemory-clients`.
 * Threads: a client's own worker counts for it. Any thread may read the totals. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

#include "memory/buffer.h"

struct client;

/* Call it as output piles up. If the total has grown past the limit, it kills the largest. */
void client_memory_recount(struct client *client);
/* The same, but under a limit it also counts shared strings that only its replies keep alive. */
void client_memory_end_turn(struct client *client);
/* Once it is off the client list and has no buffers. */
void client_memory_forget(struct client *client);

/* Whether it could hold this much without being evicted, if it were the only client. */
bool client_memory_allows(const struct client *client, int64_t bytes);

bool client_memory_is_limited(void);
int64_t client_memory_total(bool of_replicas);

/* As buffer_reserve, for one of the client's own buffers. The growth is counted at once, so that no
 * other worker takes it for data and evicts keys. It takes no lock. */
char *client_memory_reserve(struct client *client, struct buffer *buffer, size_t extra);

/* From any thread: an inbox's buffer has gone from one capacity to another. */
void client_memory_count_mail(size_t old_capacity, size_t new_capacity);
