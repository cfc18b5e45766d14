/* snapshot.h: the whole keyspace as of one instant, written out while commands go on changing it.
 * Contract: one runs at a time, and each cut is followed by exactly one walk. No command waits for
 *           it. Memory beyond the data stays bounded, except that what is changed in a huge value
 *           is kept until that value is saved.
 * Threads:  the walk has a thread and a `struct db` to itself. */
#pragma once
#include "base/slot.h"
#include "formats/rdb/rdb.h"
#include "store/keyspace/context.h"

/* For the token's holder. Returns how many keys there are. With `slots`, it takes only theirs, and
 * the walk writes them as commands. */
size_t snapshot_cut(struct db *db, const struct slot_set *slots);
void snapshot_write_for_valkey(void); /* Before unlocking after the cut, if its output will be. */

/* Writes every key as it was at the cut, calling `out->drain`, which must empty the buffer, with no
 * lock held. Once `*unwanted` is set it only finishes its bookkeeping. Returns 0 or an errno. */
int snapshot_walk(struct db *db, struct rdb_out *out, const _Atomic bool *unwanted);
size_t snapshot_keys_done(void);
bool snapshot_is_running(void);

/* For the token's holder: writes every key as it is now, with the world stopped. */
void snapshot_write_now(struct db *db, struct rdb_out *out);
