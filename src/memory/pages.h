/* pages.h: 64 KB pages from one range of addresses, on huge pages where they are dense.
 * Contract: pages are numbered from 0, so a page's number and address follow from each other.
 * Threads:  any. A mutex of RANK_PAGE_POOL is taken inside. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { PAGE_BYTES = 64 * 1024 };

/* Set by pages_prepare, and constant after it. The range is not reserved, so an address in it is
 * sure to be ours only if its page is taken. It is exported for the inline functions below, which
 * every free calls. */
extern struct page_range {
    char *start;
    size_t size;
} page_range;

void pages_prepare(void); /* Call it once, before anything else here. */

static inline bool pages_contain(const void *address) {
    return (uintptr_t)address - (uintptr_t)page_range.start < page_range.size;
}
static inline size_t page_number(const void *address) {
    return ((uintptr_t)address - (uintptr_t)page_range.start) / PAGE_BYTES;
}
static inline char *page_address(size_t number) { return page_range.start + number * PAGE_BYTES; }

/* A zeroed array with an element for each page, which takes memory only where it is written. */
void *pages_map_array(size_t element_size);

void *pages_take(void); /* NULL if there are no more. */
void pages_give_back(void *page);

/* Brings one unused huge page's worth into RAM, for later takers, unless there would then be more
 * than `idle_bytes` idle. Returns whether it did. It may take milliseconds, and holds up nobody. */
bool pages_prefault(size_t idle_bytes);

size_t pages_taken_bytes(void);
size_t pages_idle_bytes(void); /* Not taken, but in RAM. */

/* A page is outlying if it lies beyond where the pages in use would end, were they packed with no
 * gaps. Emptying such pages frees whole huge pages. */
bool page_is_outlying(size_t number);
size_t pages_outlying_bytes(void);

/* Returns to the system the pages that nobody has needed since the last call, but for a few. With
 * `everything`, returns every idle page. */
void pages_trim(bool everything);
