/* cache.h: CPU prefetch hints, for memory that is about to be used. Any address is harmless. */
#pragma once
#include "base/macros.h"

/* Without the empty statement, GCC takes a function that only prefetches for one that does
 * nothing, and drops the calls to it. */
static ALWAYS_INLINE void cache_fetch(const void *address) {
    __builtin_prefetch(address);
    __asm__ volatile("");
}

/* Prefetches a line for writing, which takes it from other cores. On x86, GCC emits this
 * instruction only with a -march. */
static ALWAYS_INLINE void cache_fetch_to_write(const void *address) {
#ifdef __x86_64__
    __asm__ volatile("prefetchw (%0)" : : "r"(address));
#else
    __builtin_prefetch(address, 1);
    __asm__ volatile("");
#endif
}

/* Prefetches all of a block but its first cache line, which has been read already. */
static ALWAYS_INLINE void cache_fetch_rest(const void *block, size_t size) {
    for (size_t at = CACHE_LINE; at < size; at += CACHE_LINE) cache_fetch((const char *)block + at);
    cache_fetch((const char *)block + size - 1);
}
