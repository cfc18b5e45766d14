#include "memory/memory.h"

#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/log.h"
#include "memory/buffer.h"
#include "memory/footprint.h"
#include "memory/slab.h"
#include "sync/counter.h"

#ifdef USE_JEMALLOC
#include <jemalloc/jemalloc.h>

/* jemalloc serves only large blocks and Lua, so one arena is enough. Its own thread returns free
 * pages to the system within a second.
 *
 * It must not use huge pages. It rounds a block up by as much as a quarter, which costs nothing
 * only while the excess is untouched. The kernel would also refill the holes that it gives back. */
const char *malloc_conf = "thp:never,narenas:1,background_thread:true,max_background_threads:1,"
                          "dirty_decay_ms:1000,muzzy_decay_ms:0";

/* By default jemalloc adds a page to each large block, to start it at a random offset. Version 5.3
 * documents `cache_oblivious:false` but cannot parse it, so we set the option's variable, before
 * any library's constructor can call malloc. */
extern bool je_opt_cache_oblivious __attribute__((weak));

static void forgo_padding(void) {
    if (&je_opt_cache_oblivious) je_opt_cache_oblivious = false;
}
__attribute__((used, section(".preinit_array"))) static void (*at_load)(void) = forgo_padding;

static const bool USES_SLAB = true;
const char *memory_allocator_name(void) { return "slab+jemalloc"; }
static void purge_large(void) {
    char name[32];
    snprintf(name, sizeof name, "arena.%d.purge", MALLCTL_ARENAS_ALL);
    mallctl(name, NULL, NULL, NULL, 0);
}
void memory_resume_after_fork(void) {
    mallctl("background_thread", NULL, NULL, &(bool){true}, sizeof(bool));
}

static size_t read_statistic(const char *name) {
    size_t value = 0;
    mallctl(name, &value, &(size_t){sizeof value}, NULL, 0);
    return value;
}

static struct allocator_totals large_totals(void) {
    mallctl("epoch", NULL, NULL, &(uint64_t){1}, sizeof(uint64_t)); /* Brings them up to date. */
    return (struct allocator_totals){read_statistic("stats.allocated"),
                                     read_statistic("stats.active"),
                                     read_statistic("stats.resident")};
}

static void append_text(void *out, const char *text) { buffer_append(out, slice_of(text)); }
static void describe_large(struct buffer *out) { malloc_stats_print(append_text, out, "gmdablxe"); }
#else
static const bool USES_SLAB = false; /* Sanitizers can only watch blocks that come from malloc. */
const char *memory_allocator_name(void) { return "libc"; }
static void purge_large(void) {}
void memory_resume_after_fork(void) {}
static void describe_large(struct buffer *out) {}
static struct allocator_totals large_totals(void) {
    size_t used = memory_used();
    return (struct allocator_totals){used, used, used};
}
#endif

enum { UNREPORTED_LIMIT = 8 * 1024, TRIM_PERIOD_MS = 200 };

static _Thread_local size_t moved_blocks, moved_bytes, unmoved_blocks;

/* Bytes in use are the sum of these two. Each thread counts in its own cell of `unreported`, and
 * moves that to the shared `reported` at UNREPORTED_LIMIT. */
static struct counter unreported;
static struct { alignas(CACHE_LINE) _Atomic int64_t bytes; } reported;

static _Atomic int64_t *own_cell(void) { return &unreported.cells[thread_slot].value; }

static int64_t own_bytes(void) { return atomic_load_explicit(own_cell(), memory_order_relaxed); }

static void report(int64_t bytes) {
    atomic_store_explicit(own_cell(), 0, memory_order_relaxed);
    reported.bytes += bytes;
}

static void count(int64_t change) {
    int64_t bytes = own_bytes() + change;
    if (LIKELY(bytes > -UNREPORTED_LIMIT && bytes < UNREPORTED_LIMIT))
        atomic_store_explicit(own_cell(), bytes, memory_order_relaxed);
    else
        report(bytes);
}

static bool is_small(size_t size) { return USES_SLAB && size <= SLAB_MAX_SIZE; }
static bool is_in_slab(const void *block) { return USES_SLAB && slab_owns(block); }

static void *counted(void *block) {
    count((int64_t)malloc_usable_size(block));
    return block;
}

static void *required(void *block, size_t size) {
    if (UNLIKELY(!block)) log_panic("out of memory allocating %zu bytes", size);
    return block;
}

static void *try_alloc_small(size_t size) {
    void *block = LIKELY(is_small(size)) ? slab_alloc(size) : NULL;
    if (LIKELY(block)) count((int64_t)slab_round_up(size));
    return block;
}

static void *try_alloc(size_t size) {
    void *block = try_alloc_small(size);
    return LIKELY(block) ? block : counted(malloc(MAX(size, 1)));
}

void *memory_alloc(size_t size) { return required(try_alloc(size), size); }

void *memory_alloc_zeroed(size_t size) {
    void *block = try_alloc_small(size);
    return block ? memset(block, 0, size) : required(counted(calloc(1, MAX(size, 1))), size);
}

void *memory_alloc_lines(size_t size) {
    size = (size + CACHE_LINE - 1) / CACHE_LINE * CACHE_LINE;
    void *block = try_alloc_small(size);
    return memset(block ? block : required(counted(aligned_alloc(CACHE_LINE, size)), size), 0,
                  size);
}

void *memory_try_resize(void *block, size_t size) {
    size_t before = memory_size(block);
    if (!is_in_slab(block) && !is_small(size)) {
        void *resized = realloc(block, MAX(size, 1));
        if (resized) count((int64_t)memory_size(resized) - (int64_t)before);
        return resized;
    }
    if (is_small(size) && slab_round_up(size) == before) return block;
    void *resized = try_alloc(size);
    if (!resized || !block) return resized;
    memcpy(resized, block, MIN(size, before));
    memory_free(block);
    return resized;
}

void *memory_resize(void *block, size_t size) {
    return required(memory_try_resize(block, size), size);
}

void *memory_copy(const void *source, size_t size) {
    return memcpy(memory_alloc(size), source, size);
}

char *memory_copy_text(struct slice text) {
    char *copy = memory_alloc(text.size + 1);
    memcpy(copy, text.data, text.size);
    copy[text.size] = '\0';
    return copy;
}

void memory_free(void *block) {
    if (!block) return;
    size_t size = memory_size(block);
    if (LIKELY(is_in_slab(block)))
        slab_free(block);
    else
        free(block);
    count(-(int64_t)size);
}

size_t memory_size(const void *block) {
    if (LIKELY(is_in_slab(block))) return slab_size(block);
    return block ? malloc_usable_size((void *)block) : 0;
}

size_t memory_cost(size_t size) { return size <= SLAB_MAX_SIZE ? slab_cost(size) : size; }

/* Giving memory back */

bool memory_should_move(const void *block) { return is_in_slab(block) && slab_should_move(block); }

void *memory_compact(void *block) {
    void *moved = memory_should_move(block) ? slab_move(block) : block;
    unmoved_blocks += block && moved == block;
    if (moved != block) moved_blocks++, moved_bytes += slab_size(moved);
    return moved;
}

size_t memory_moved_blocks(void) { return moved_blocks; }
size_t memory_unmoved_blocks(void) { return unmoved_blocks; }
size_t memory_moved_bytes(void) { return moved_bytes; }

void memory_flush_thread(void) {
    report(own_bytes());
    slab_flush();
}

void memory_trim(void) {
    static int64_t trimmed_ms;
    memory_flush_thread();
    if (clock_steady_ms() - trimmed_ms < TRIM_PERIOD_MS) return;
    pages_trim(false);
    trimmed_ms = clock_steady_ms();
}

void memory_purge(void) {
    memory_flush_thread();
    pages_trim(true);
    purge_large();
}

/* Totals */

size_t memory_used(void) {
    int64_t used = reported.bytes + counter_read(&unreported); /* Read at different instants. */
    return (size_t)MAX(used, 0);
}

size_t memory_used_roughly(void) {
    int64_t used = reported.bytes + own_bytes();
    return (size_t)MAX(used, 0);
}

size_t memory_slack(void) { return slab_slack(); }
size_t memory_scattered(void) { return slab_slack() + pages_outlying_bytes(); }

static _Atomic int64_t exempted;

void memory_exempt(int64_t change) { exempted += change; }
int64_t memory_exempted(void) { return exempted; }

void memory_exempt_share(size_t *share, size_t bytes) {
    if (LIKELY(bytes == *share)) return;
    memory_exempt((int64_t)bytes - (int64_t)*share);
    *share = bytes;
}

void memory_describe(struct buffer *out) {
    buffer_printf(out, "Slab pages: %zu bytes in use, %zu of them free between blocks; %zu idle\n",
                  pages_taken_bytes(), slab_slack(), pages_idle_bytes());
    describe_large(out);
}

struct allocator_totals memory_allocator_totals(void) {
    struct allocator_totals totals = large_totals();
    size_t taken = pages_taken_bytes(), slack = slab_slack();
    totals.allocated += taken - MIN(slack, taken);
    totals.active += taken;
    totals.resident += taken + pages_idle_bytes();
    return totals;
}

size_t memory_resident(void) { return footprint_read().resident; }
