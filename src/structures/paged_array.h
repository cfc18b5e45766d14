/* paged_array.h: an array of records of one size, in pages that a twin shares.
 *
 *   array -> chapters -> pages -> records
 *
 * Contract:  reading or changing a record takes O(1). A twin costs a pointer for each chapter.
 *            Editing, pushing or removing may move any record. Records are aligned to 8 bytes if
 *            their size is a multiple of 8.
 * Ownership: records live inside the array. In an array of blocks each record is a pointer to a
 *            block that starts with a `struct refcount`, and the array holds one count of it.
 * Threads:   no locking inside. An array and its twin may each be used by another thread. */
#pragma once
#include "memory/refcount.h"

enum { PAGES_PER_CHAPTER = 256 };

struct array_page {
    struct refcount refcount;
    uint32_t count;
    char records[];
};

struct array_chapter {
    struct refcount refcount;
    uint32_t count;
    struct array_page *pages[];
};

struct paged_array {
    struct array_chapter **chapters;
    uint64_t reciprocal; /* Of `per_page`, in units of 2^-64, since dividing is slow. */
    uint32_t count, record_size, per_page;
    bool holds_blocks;
};

struct paged_array paged_array_of_records(size_t record_size);
struct paged_array paged_array_of_blocks(void);
void paged_array_clear(struct paged_array *array);
struct paged_array paged_array_twin(const struct paged_array *array);
size_t paged_array_memory(const struct paged_array *array); /* Without any blocks. */

static inline uint32_t paged_array_page_of(const struct paged_array *array, uint32_t index) {
    return (uint32_t)((index + (__uint128_t)1) * array->reciprocal >> 64);
}

static inline const void *paged_array_at(const struct paged_array *array, uint32_t index) {
    uint32_t number = paged_array_page_of(array, index);
    const struct array_page *page =
        array->chapters[number / PAGES_PER_CHAPTER]->pages[number % PAGES_PER_CHAPTER];
    return page->records + (size_t)(index - number * array->per_page) * array->record_size;
}

static inline void *paged_array_block(const struct paged_array *array, uint32_t index) {
    return *(void *const *)paged_array_at(array, index);
}

/* A record to change. In an array of blocks, the block itself may still be shared. */
void *paged_array_edit(struct paged_array *array, uint32_t index);
void paged_array_push(struct paged_array *array, const void *record);
void paged_array_remove(struct paged_array *array, uint32_t index); /* The last takes its place. */
/* Puts a block in place of another, and drops the array's count of that one. */
void paged_array_set_block(struct paged_array *array, uint32_t index, void *block);

/* Compacts (see memory.h) the page that starts at `index`, if one does, and what leads to it. */
void paged_array_compact(struct paged_array *array, uint32_t index);
