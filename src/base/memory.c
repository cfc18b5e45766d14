#include "base/memory.h"

#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/counter.h"
#include "base/log.h"

#ifdef USE_JEMALLOC
/* Huge pages spare the TLB, and there is no fork to copy them. The allocator's own thread returns
 * free pages to the system within a second. */
const char *malloc_conf = "thp:always,background_thread:true,max_background_threads:1,"
                          "dirty_decay_ms:1000,muzzy_decay_ms:0";

const char *memory_allocator_name(void) { return "jemalloc"; }
#else
const char *memory_allocator_name(void) { return "libc"; }
#endif

static struct counter used_bytes;

static void *counted(void *block, size_t size) {
    if (UNLIKELY(!block)) log_panic("out of memory allocating %zu bytes", size);
    counter_add(&used_bytes, (int64_t)memory_size(block));
    return block;
}

void *memory_alloc(size_t size) { return counted(malloc(MAX(size, 1)), size); }

void *memory_alloc_zeroed(size_t size) { return counted(calloc(1, MAX(size, 1)), size); }

void *memory_alloc_lines(size_t size) {
    size = (size + CACHE_LINE - 1) / CACHE_LINE * CACHE_LINE;
    return memset(counted(aligned_alloc(CACHE_LINE, size), size), 0, size);
}

void *memory_try_resize(void *block, size_t size) {
    size_t before = memory_size(block);
    void *resized = realloc(block, MAX(size, 1));
    if (resized) counter_add(&used_bytes, (int64_t)memory_size(resized) - (int64_t)before);
    return resized;
}

void *memory_resize(void *block, size_t size) {
    void *resized = memory_try_resize(block, size);
    if (UNLIKELY(!resized)) log_panic("out of memory allocating %zu bytes", size);
    return resized;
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
    counter_add(&used_bytes, -(int64_t)memory_size(block));
    free(block);
}

size_t memory_size(const void *block) { return block ? malloc_usable_size((void *)block) : 0; }

size_t memory_used(void) {
    int64_t used = counter_read(&used_bytes); /* The cells are read at different instants. */
    return (size_t)MAX(used, 0);
}

size_t memory_resident(void) {
    FILE *statm = fopen("/proc/self/statm", "re");
    if (!statm) return 0;
    size_t pages = 0;
    if (fscanf(statm, "%*u %zu", &pages) != 1) pages = 0;
    fclose(statm);
    return pages * (size_t)sysconf(_SC_PAGESIZE);
}
