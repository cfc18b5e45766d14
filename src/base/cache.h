/* cache.h: asks the processor for memory that is about to be used. Any address is harmless. */
#pragma once
#include "base/macros.h"

/* Without the empty statement, GCC takes a function that only prefetches for one that does
 * nothing, and drops the calls to it. */
static ALWAYS_INLINE void cache_fetch(const void *address) {
    __builtin_prefetch(address);
    __asm__ volatile("");
}

/* Also takes the line away from other cores. For x86, GCC emits this only with a -march. */
static ALWAYS_INLINE void cache_fetch_to_write(const void *address) {
#ifdef __x86_64__
    __asm__ volatile("prefetchw (%0)" : : "r"(address));
#else
    __builtin_prefetch(address, 1);
    __asm__ volatile("");
#endif
}

/* For a block whose first line has been read already. */
static ALWAYS_INLINE void cache_fetch_rest(const void *block, size_t size) {
    for (size_t at = CACHE_LINE; at < size; at += CACHE_LINE) cache_fetch((const char *)block + at);
    cache_fetch((const char *)block + size - 1);
}
