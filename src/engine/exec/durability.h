/* durability.h: keeps replies back until the append-only log covers what they tell of.
 *
 * A client's turn ends without sending if the log lacks a unit of effects that the client has made
 * or seen. When its worker has given every ready client a turn, it makes the log safe once and
 * sends all their output.
 * Contract: positions are in bytes and only grow, and safe <= appended. With no log they are equal.
 * Threads:  any may read. The log's writer moves each position under a lock of its own. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

#include "engine/client/client_parts.h"

uint64_t durability_appended(void); /* A write is appended when the journal is merged. */
uint64_t durability_safe(void);
uint64_t durability_lag(void); /* It counts this thread's unmerged bytes too. */

bool durability_covers(uint64_t units); /* Whether that many are known to be safe. */

/* Waits until every unit so far is safe, or returns false if the disk has failed. */
bool durability_make_safe(void);

/* Where the latest write ends, in the log and in the replicas' stream. WAIT and WAITAOF wait for
 * those of a client's own last write. */
struct write_positions durability_positions(void);
void durability_note_streamed(int64_t offset); /* For replication. */

/* For the log's writer. Set the function, which must need no shard, before the first append. */
void durability_set_flusher(bool (*make_safe)(void));
void durability_note_appended(uint64_t bytes);
void durability_note_safe(uint64_t position); /* An earlier one is ignored. */
