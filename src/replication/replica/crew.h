/* crew.h: applies a run of a master's writes on several workers, when the replica is behind.
 *
 * The master's client locks the shards of the whole run, and keeps them until all of it is applied
 * and added to the history. So readers, the offset and snapshots see only a prefix of the stream.
 * The writes are split by shard, which keeps each key's in order, and idle workers take parts.
 * Threads: the worker of the master's client. */
#pragma once
#include "engine/client/client.h"

/* Returns how many bytes it has applied, from the start of the input. That is 0, unless the input
 * starts with a long run of plain writes. It tells the client's link of any failure. */
size_t crew_apply(struct client *master, struct slice input);
