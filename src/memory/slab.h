/* slab.h: the allocator for small blocks. Everything but its tests goes through memory.h.
 * Contract: a block has no header. It is aligned to 8 bytes, and to 16 or 64 if the size asked for
 *           is a multiple of that.
 * Threads:  any thread may free what another allocated. Each caches a few free blocks, which hold
 *           their pages in memory until it calls slab_flush. */
#pragma once
#include "memory/pages.h"

enum { SLAB_MAX_SIZE = 8192 };

size_t slab_round_up(size_t size); /* The size of the block that slab_alloc would give. */
size_t slab_cost(size_t size);     /* The same, with its share of what its page cannot use. */
void *slab_alloc(size_t size);     /* NULL if no page is left. */
void slab_free(void *block);
size_t slab_size(const void *block);
bool slab_owns(const void *block);

void slab_flush(void);

/* Whether the block lies in a page worth emptying: a sparse one, or an outlying one (pages.h). */
bool slab_should_move(const void *block);
/* Moves a block into the fullest page with room, and returns its address, which may be the same. */
void *slab_move(void *block);

size_t slab_slack(void); /* Free bytes inside pages that are in use. */
