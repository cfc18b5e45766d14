/* deputy.h: lets other threads do some of the writes of one hold of the locks.
 *
 * A deputy is a db that works under another's locks, at its time and in its database. Deputies of
 * one db must write different shards, and it must do nothing itself meanwhile. What they do becomes
 * part of its unit of effects, so nobody sees one's writes without the others'.
 * Threads: these are for the db's own thread. In between, a deputy may be on any. */
#pragma once
#include <stddef.h>

struct db;

void db_deputize(struct db *db, struct db *deputy);
void db_recall(struct db *db, struct db *const *deputies, size_t count);
