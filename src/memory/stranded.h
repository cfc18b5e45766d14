/* stranded.h: counts the shared blocks that a value has let go of and only a twin still holds, and
 * exempts them from the memory limit. It may count a few too many, until no twin is left.
 * Threads: any. One leaf lock, taken only while there are twins. */
#pragma once
#include <stdbool.h>
#include <stddef.h>

void stranded_twin_begins(void);

/* Around freeing a twin, on the thread that does. */
void stranded_twin_ending(void);
void stranded_twin_ended(void);

/* For an owner that lets go of a block: the first if others hold it, and the second if none do. */
void stranded_add(size_t size);
void stranded_free(void *block);

bool stranded_may_grow(void); /* Whether stranded_add counts anything now, on this thread. */
