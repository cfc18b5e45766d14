/* stranded.h: counts stranded blocks: those that a value shared with its twin and has since
 * released, so that only the snapshot needs them. They are exempt from maxmemory. The count may be
 * a little high until no twin is left.
 * Threads: any. A mutex of RANK_STRANDED is taken inside, and only while there are twins. */
#pragma once
#include <stdbool.h>
#include <stddef.h>

void stranded_twin_begins(void);

/* Call these before and after freeing a twin, on the thread that frees it. */
void stranded_twin_ending(void);
void stranded_twin_ended(void);

/* An owner that releases a block calls stranded_add if others still hold it, and otherwise
 * stranded_free. */
void stranded_add(size_t size);
void stranded_free(void *block);

bool stranded_may_grow(void); /* Whether stranded_add counts anything now, on this thread. */
