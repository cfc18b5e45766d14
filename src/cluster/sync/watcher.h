/* watcher.h: the thread that follows the map in etcd, and says when it cannot. */
#pragma once
#include "memory/buffer.h"
#include "store/db.h"

void watcher_prepare(void);
void watcher_start(struct db *db); /* It first makes one try itself, so it may block. */

/* For any thread. */
void watcher_note_new_map(void);
void watcher_start_over(void);                    /* The watch may have gone silent. */
bool watcher_is_in_touch(struct buffer *trouble); /* If not, it appends why, unless that is NULL. */
