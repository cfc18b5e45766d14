/* replication.h: replication as the server sees it: how it starts, and how it ends.
 * Threads: a keeper thread does what is periodic, and spills the backlog to disk. */
#pragma once
#include "persistence/snapshot/loader.h"

void replication_register(void);

/* In this order, at start. The second is for the token's holder, if a snapshot has been loaded, and
 * the last comes once all the data is there. */
void replication_prepare(void);
void replication_resume(struct db *db, const struct load *load);
void replication_start(int (*own_port)(void));

/* For shutdown, with the token. The first pauses writes and returns true, if any replica lags and
 * there is time to wait for it. The second then says when to stop waiting. */
bool replication_begin_drain(struct db *db);
bool replication_is_drained(void);
void replication_end_drain(void);
