/* snapshot_overflow.h: entries that writers saved ahead of the walk. For the store alone.
 * Contract: they wait in memory up to a limit, and past it in a nameless file, if one can be
 *           written.
 * Threads:  any writer adds, and the saver takes. */
#pragma once
#include "formats/rdb/rdb.h"
#include "store/snapshot/record_writers.h"

void snapshot_overflow_write_for_valkey(void); /* Until it finishes. */
void snapshot_overflow_add(record_writer *write, const struct rdb_key *record, int db_id);

/* Moves what is in memory to `out`, as records that select their own databases. Returns whether
 * there were any. */
bool snapshot_overflow_take(struct rdb_out *out);

/* When no more can come, moves the rest. Returns 0, or the errno with which some were lost. */
int snapshot_overflow_finish(struct rdb_out *out);
