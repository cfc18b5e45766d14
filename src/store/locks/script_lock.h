/* script_lock.h: what every script that runs without the token shares.
 *
 * Such a script may hold no shard yet, so holding every shard does not keep it out. The token's
 * holder takes this lock first, and has it until it unlocks.
 * Contract: sharing it writes only the calling thread's own memory. */
#pragma once
#include <stdbool.h>

struct db;

void db_exclude_scripts(struct db *db); /* Waits for them to end. It needs the token. */

/* For the store alone. */
bool script_lock_try_share(void);
void script_lock_leave(void);
void script_lock_release(struct db *db); /* Undoes db_exclude_scripts, if that was called. */
