/* preserve.h: what the rest of the store owes a running snapshot. For the store alone.
 * A value that is changed in place or freed must also mind loans.h.
 * Threads: hold the entry's shard. */
#pragma once
#include "store/slot.h"

/* An entry whose bit differs has still to be saved. It flips only with every shard held. */
extern atomic_bool current_epoch;

void preserve_unsaved(const struct slot *slot);

/* Call it before changing, moving or dropping a slot's entry. */
static inline void preserve_entry(struct slot slot) {
    if (slot.entry && UNLIKELY(slot.entry->epoch != current_epoch))
        preserve_unsaved((struct slot[]){slot});
}

/* Takes over tables that are about to be freed, if a snapshot may still need them. */
bool preserve_adopt_tables(void (*release)(void *thing), void *thing, size_t objects);
