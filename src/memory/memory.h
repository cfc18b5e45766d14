/* memory.h: malloc and free, with the count of bytes in use that maxmemory is compared with.
 * Contract: running out of memory aborts, except in memory_try_resize, which is for sizes that a
 *           client chose. A block is aligned to 8 bytes, and to 16 if its size is a multiple of 16.
 * Threads:  any thread may free what another allocated. */
#pragma once
#include <stddef.h>
#include <stdint.h>

#include "base/slice.h"

#define ALLOCATES __attribute__((returns_nonnull, warn_unused_result))

/* A new object with the given fields, and the others zero: NEW(struct point, .x = 1). */
#define NEW(type, ...) ((type *)memory_copy(&(type){__VA_ARGS__}, sizeof(type)))

ALLOCATES void *memory_alloc(size_t size);
ALLOCATES void *memory_alloc_zeroed(size_t size);
ALLOCATES void *memory_alloc_lines(size_t size); /* Zeroed whole cache lines, aligned. */
ALLOCATES void *memory_resize(void *block, size_t size);
ALLOCATES void *memory_copy(const void *source, size_t size);
ALLOCATES char *memory_copy_text(struct slice text); /* Adds a NUL. */
void *memory_try_resize(void *block, size_t size);   /* NULL leaves the block as it was. */
void memory_free(void *block);

/* The bytes that a block can really hold: at least those asked for, and 0 for NULL. */
size_t memory_size(const void *block);
size_t memory_cost(size_t size); /* What a small block takes up, for choosing among sizes. */

/* Compaction (Redis's active defragmentation). A block should move if that would help to give
 * memory back. memory_compact moves such a block, as memory_resize might, and returns any other as
 * it is. Both take NULL. */
bool memory_should_move(const void *block);
__attribute__((warn_unused_result)) void *memory_compact(void *block);
size_t memory_scattered(void); /* Fragmentation: roughly the bytes that compaction could free. */

/* What this thread has moved so far. */
size_t memory_moved_blocks(void);
size_t memory_moved_bytes(void);
size_t memory_unmoved_blocks(void); /* Those that memory_compact left where they were. */

/* Empties this thread's cache of free blocks. Call it now and then, and before a long sleep. */
void memory_flush_thread(void);
void memory_trim(void);  /* Call it often, on one thread: idle pages then leave within a second. */
void memory_purge(void); /* Returns every idle page to the system now. */
void memory_resume_after_fork(void); /* Restarts jemalloc's background thread. */

size_t memory_used(void);         /* In all live blocks. */
size_t memory_used_roughly(void); /* Cheaper, but off by up to 8 KB for each other thread. */
size_t memory_slack(void);        /* Free bytes inside slab pages that are in use. */

/* Exempts bytes from maxmemory, where evicting keys would only add to them: buffers of changes, and
 * copies made for a snapshot. memory_exempt_share sets one owner's total to `bytes`, and remembers
 * that in `*share`. */
void memory_exempt(int64_t change);
void memory_exempt_share(size_t *share, size_t bytes);
int64_t memory_exempted(void);

/* The allocators' own bytes: in blocks, in pages that have a block, and in all pages in RAM. */
struct allocator_totals {
    size_t allocated, active, resident;
};
struct allocator_totals memory_allocator_totals(void);

size_t memory_resident(void); /* The process's RSS, as the kernel counts it. */
const char *memory_allocator_name(void);

struct buffer;
void memory_describe(struct buffer *out); /* The text of MEMORY MALLOC-STATS. */
