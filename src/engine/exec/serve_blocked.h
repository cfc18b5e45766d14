/* serve_blocked.h: runs again the commands that were blocked on keys that a writer has changed.
 * Threads: the writer's, before it unlocks. */
#pragma once
#include "engine/request/before_unlock.h"

void serve_blocked(struct db *db, struct before_unlock *pending); /* It empties `ready_keys`. */
