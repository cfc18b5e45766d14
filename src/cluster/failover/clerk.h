/* clerk.h: the thread that goes to etcd for the guard, which must never wait.
 *
 * A change that timed out may yet be made, and so may one from before a restart. The clerk settles
 * both by making another, which comes before any other job.
 * Threads: these need no lock. */
#pragma once
#include "cluster/sync/change.h"

/* It runs with nothing held. An error means that it may be tried again after a rest. */
typedef void clerk_job(struct db *db, struct buffer *error);

void clerk_prepare(void (*on_done)(void));
void clerk_start(void);
void clerk_offer(clerk_job *job); /* From one thread. A busy clerk ignores it. NULL only settles. */

bool clerk_is_idle(void);
bool clerk_is_failing(void); /* Its last job failed. */

/* change_map for any thread, which leaves a doubt for the clerk to settle. */
enum change_result clerk_change(struct db *db, map_editor *edit, void *context,
                                struct buffer *error);
void clerk_doubt_earlier_life(void);
bool clerk_has_doubt(void);
bool clerk_doubts_earlier_life(void);
