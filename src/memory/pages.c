/* The range is a row of regions, each the size of a huge page. Pages are taken from the lowest
 * address and released from the highest, so that most regions are either full or empty.
 *
 * A region is mapped only while it is in use, so that an address limit counts no more than that.
 * The range is thus not reserved. It lies far from where the kernel puts other mappings, and a
 * region that one of them takes anyway is passed over.
 *
 * Releasing part of a region splits its huge page. The region is then barred from huge pages, or
 * the kernel would fill the holes again, until all of it is back in use. */
#include "memory/pages.h"

#include <errno.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/log.h"
#include "base/macros.h"
#include "memory/footprint.h"
#include "sync/mutex.h"

#ifndef MADV_COLLAPSE
#define MADV_COLLAPSE 25 /* Linux 6.1. Older kernels refuse it, and collapse in their own time. */
#endif

enum {
    REGION_PAGES = 32,
    REGION_BYTES = REGION_PAGES * PAGE_BYTES,
    STARTING_SPLIT = 4, /* Regions that start on small pages, to keep an idle server small. */
    SPARE_PARTS = 128,  /* Gaps and idle pages are tolerated up to 1/128 of those taken. */
    HEADROOM_PARTS = 12,
    COLLAPSES_PER_TRIM = 16,
};

static const uint32_t ALL_PAGES = UINT32_MAX;

struct region {
    uint32_t free, released; /* A bit for each page. The released are some of the free. */
    bool is_mapped, is_split;
};

struct page_range page_range;

static struct mutex mutex = MUTEX(RANK_PAGE_POOL);
static struct region *regions;
static size_t region_count;       /* Those opened so far. */
static uint64_t *roomy;           /* A bit for each region that has a free page. */
static atomic_size_t taken, idle; /* In pages. */
static size_t fewest_idle_since_trim;
static bool was_refused_since_trim; /* A mapping failed. Retrying for each block would be slow. */

static void *map(void *address, size_t size, int flags) {
    flags |= MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    return mmap(address, size, PROT_READ | PROT_WRITE, flags, -1, 0);
}

static void *map_array(size_t count, size_t element_size) {
    size_t size = (count + 1) * element_size;
    void *array = map(NULL, size, 0);
    if (array == MAP_FAILED) log_panic("out of memory mapping %zu bytes", size);
    madvise(array, size, MADV_NOHUGEPAGE);
    return array;
}

void *pages_map_array(size_t element_size) {
    return map_array(page_range.size / PAGE_BYTES, element_size);
}

void pages_prepare(void) {
    size_t size = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)getpagesize() * 2;
    size = MIN(size, footprint_address_limit());
    regions = map_array(size / REGION_BYTES, sizeof *regions);
    roomy = map_array(size / REGION_BYTES / 64, sizeof *roomy);

    /* The kernel works downwards from these mappings. Leave it as much room as the range has. */
    char *others = (char *)regions;
    size = MIN(size, (uintptr_t)others / 4) / REGION_BYTES * REGION_BYTES;
    page_range = (struct page_range){others - (uintptr_t)others % REGION_BYTES - 2 * size, size};
}

static char *address_of(const struct region *region) {
    return page_range.start + (region - regions) * REGION_BYTES;
}

static void set_split(struct region *region, bool is_split) {
    ASSERT(mutex_is_held(&mutex));
    region->is_split = is_split;
    madvise(address_of(region), REGION_BYTES, is_split ? MADV_NOHUGEPAGE : MADV_HUGEPAGE);
}

static void set_free(struct region *region, uint32_t free) {
    ASSERT(mutex_is_held(&mutex));
    size_t index = (size_t)(region - regions);
    uint64_t bit = (uint64_t)1 << index % 64;
    roomy[index / 64] = free ? roomy[index / 64] | bit : roomy[index / 64] & ~bit;
    region->free = free;
}

static struct region *open_region(void) {
    if (region_count == page_range.size / REGION_BYTES) return NULL;
    struct region *region = &regions[region_count++];
    set_free(region, region->released = ALL_PAGES);
    return region;
}

/* The lowest that has a free page, and has at least these pages out of RAM. */
static struct region *lowest_with_room(uint32_t released) {
    for (size_t word = 0; word * 64 < region_count; word++)
        for (uint64_t rest = roomy[word]; rest; rest &= rest - 1) {
            struct region *region = &regions[word * 64 + (size_t)__builtin_ctzll(rest)];
            if ((region->released & released) == released) return region;
        }
    return open_region();
}

/* Near ulimit -v, small blocks go to jemalloc, which never unmaps and so may have room. We stop
 * mapping short of the limit, because jemalloc then needs new mappings for its metadata. */
static bool is_near_address_limit(void) {
    size_t limit = footprint_address_limit();
    return limit != SIZE_MAX && footprint_read().mapped > limit - limit / HEADROOM_PARTS;
}

/* Returns 0 or an errno, which is EEXIST if something else has the addresses. */
static int map_region(struct region *region) {
    if (was_refused_since_trim || is_near_address_limit()) return ENOMEM;
    void *start = map(address_of(region), REGION_BYTES, MAP_FIXED_NOREPLACE);
    if (start == MAP_FAILED) return errno;
    if (start != address_of(region)) { /* Before Linux 4.17 the address is only a hint. */
        munmap(start, REGION_BYTES);
        return EEXIST;
    }
    region->is_mapped = true;
    set_split(region, region - regions < STARTING_SPLIT);
    return 0;
}

static struct region *lowest_usable(uint32_t released) {
    ASSERT(mutex_is_held(&mutex));
    for (struct region *region; (region = lowest_with_room(released));) {
        int failure = region->is_mapped ? 0 : map_region(region);
        if (!failure) return region;
        if (failure != EEXIST) break;
        set_free(region, 0);
    }
    was_refused_since_trim = true;
    return NULL;
}

static void *take_from(struct region *region) {
    if (region->released && !region->is_split) { /* One touch faults in the huge page. */
        region->released = 0;
        idle += REGION_PAGES;
    }
    uint32_t in_ram = region->free & ~region->released;
    size_t index = (size_t)__builtin_ctz(in_ram ? in_ram : region->free);
    set_free(region, region->free & ~(1U << index));
    region->released &= region->free;
    taken++;
    if (in_ram) idle--;
    fewest_idle_since_trim = MIN(fewest_idle_since_trim, idle);
    return address_of(region) + index * PAGE_BYTES;
}

void *pages_take(void) {
    mutex_lock(&mutex);
    struct region *region = lowest_usable(0);
    void *page = region ? take_from(region) : NULL;
    mutex_unlock(&mutex);
    return page;
}

void pages_give_back(void *page) {
    size_t number = page_number(page);
    struct region *region = &regions[number / REGION_PAGES];
    mutex_lock(&mutex);
    set_free(region, region->free | 1U << number % REGION_PAGES);
    taken--;
    idle++;
    mutex_unlock(&mutex);
}

/* While it is touched the region has no free page, so nobody takes one or unmaps it. */
bool pages_prefault(size_t idle_bytes) {
    if (pages_idle_bytes() + REGION_BYTES > idle_bytes) return false;
    mutex_lock(&mutex);
    struct region *region = lowest_usable(ALL_PAGES);
    if (region) set_free(region, region->released = 0);
    mutex_unlock(&mutex);
    if (!region) return false;
    volatile char *bytes = address_of(region);
    for (int at = 0; at < REGION_BYTES; at += getpagesize()) bytes[at] = 0;
    mutex_lock(&mutex);
    set_free(region, ALL_PAGES);
    idle += REGION_PAGES;
    mutex_unlock(&mutex);
    return true;
}

size_t pages_taken_bytes(void) { return taken * PAGE_BYTES; }
size_t pages_idle_bytes(void) { return idle * PAGE_BYTES; }

static size_t first_outlying_region(void) {
    size_t count = taken;
    return (count + count / SPARE_PARTS) / REGION_PAGES + 1;
}

bool page_is_outlying(size_t number) { return number / REGION_PAGES >= first_outlying_region(); }

size_t pages_outlying_bytes(void) {
    size_t count = 0;
    mutex_lock(&mutex);
    for (size_t index = first_outlying_region(); index < region_count; index++)
        if (regions[index].is_mapped) count += (size_t)__builtin_popcount(~regions[index].free);
    mutex_unlock(&mutex);
    return count * PAGE_BYTES;
}

/* Trimming */

/* Returns a region's free pages to the kernel. Returns how many left RAM. */
static size_t release(struct region *region) {
    ASSERT(mutex_is_held(&mutex));
    uint32_t pages = region->free & ~region->released;
    if (!pages) return 0;
    if (region->free == ALL_PAGES && munmap(address_of(region), REGION_BYTES) == 0) {
        region->is_mapped = false;
    } else {
        if (!region->is_split) set_split(region, true);
        for (uint32_t rest = pages; rest; rest &= rest - 1)
            madvise(address_of(region) + (size_t)__builtin_ctz(rest) * PAGE_BYTES, PAGE_BYTES,
                    MADV_DONTNEED);
    }
    region->released = region->free;
    idle -= (size_t)__builtin_popcount(pages);
    return (size_t)__builtin_popcount(pages);
}

/* Takes the lock for one region at a time. Returns how many of the `wanted` pages remain. */
static size_t release_from_top(size_t count, size_t wanted, bool may_split) {
    while (count-- && wanted) {
        struct region *region = &regions[count];
        mutex_lock(&mutex);
        bool is_harmless = region->free == ALL_PAGES || region->is_split;
        size_t released = may_split || is_harmless ? release(region) : 0;
        mutex_unlock(&mutex);
        wanted -= MIN(wanted, released);
    }
    return wanted;
}

static void collapse_refilled(size_t count) {
    for (size_t index = 0, collapsed = 0; index < count && collapsed < COLLAPSES_PER_TRIM;
         index++) {
        struct region *region = &regions[index];
        mutex_lock(&mutex);
        bool is_refilled = region->is_split && !region->released;
        if (is_refilled) set_split(region, false);
        mutex_unlock(&mutex);
        if (is_refilled) madvise(address_of(region), REGION_BYTES, MADV_COLLAPSE);
        collapsed += is_refilled;
    }
}

void pages_trim(bool everything) {
    mutex_lock(&mutex);
    size_t count = region_count, unneeded = everything ? idle : fewest_idle_since_trim;
    size_t kept = everything ? 0 : REGION_PAGES + taken / SPARE_PARTS;
    mutex_unlock(&mutex);

    size_t wanted = unneeded - MIN(unneeded, kept);
    release_from_top(count, release_from_top(count, wanted, false), true);
    if (!everything) collapse_refilled(count);

    mutex_lock(&mutex);
    fewest_idle_since_trim = idle;
    was_refused_since_trim = false;
    mutex_unlock(&mutex);
}
