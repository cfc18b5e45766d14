/* replication.h: replication as the server sees it: how it starts, and how it ends.
 * Threads: the repl-cron thread does what is periodic, and spills the backlog to disk. */
#pragma once
#include "persistence/snapshot/loader.h"

void replication_register(void);

/* At start, in this order. */
void replication_prepare(void); /* Before the workers start. */
/* With the token, if a snapshot was loaded: takes up the id and offset that it records. */
void replication_resume(struct db *db, const struct load *load);
void replication_start(int (*own_port)(void)); /* Once all the data is loaded. */

/* For shutdown, with the token. If a replica lags and shutdown-timeout allows a wait, beginning a
 * drain pauses writes and returns true. It is drained once none lags, or that time is up. */
bool replication_begin_drain(struct db *db);
bool replication_is_drained(void);
void replication_end_drain(void);

/* With every shard, when the data has changed in a way that no effect tells of. Replicas and the
 * log then start from a new snapshot, and so does this server if it has a master. */
void replication_start_over(void);
