/* reaper.h: frees large things on a thread of its own, so that no client waits for it.
 * Threads: any. Jobs run one at a time, in the order given. */
#pragma once
#include <stdint.h>

#include "store/entries/entry.h"

void reaper_start(void);

void reaper_free_entry(struct entry *entry); /* A small one is freed at once. */

/* Calls `release(thing)` later. `objects` is how many values that frees, for the counts below. */
void reaper_defer(void (*release)(void *thing), void *thing, size_t objects);

int64_t reaper_pending_objects(void);
int64_t reaper_freed_objects(void);
void reaper_reset_statistics(void);
