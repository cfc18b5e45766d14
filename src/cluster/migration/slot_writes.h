/* slot_writes.h: collects the effects of writes to some slots, as commands, for their next owner.
 * Threads: one collection at a time. The journal adds to it, and the exporter takes. */
#pragma once
#include "base/slot.h"
#include "memory/buffer.h"

/* With every shard held. The set must last until it stops. */
void slot_writes_start(const struct slot_set *slots);
void slot_writes_stop(void);

/* Moves what has piled up in memory to a nameless file, if that is much and one can be written.
 * Fails if there is more than memory may hold. */
bool slot_writes_spill(void);

/* Replaces `piece` with the oldest that are left, or with none. Returns 0 or an errno. */
int slot_writes_take(struct buffer *piece);

size_t slot_writes_waiting(void); /* In bytes. For any thread. */
size_t slot_writes_memory(void);
