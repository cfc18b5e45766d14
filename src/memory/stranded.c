#include "memory/stranded.h"

#include <stdatomic.h>

#include "base/macros.h"
#include "memory/memory.h"
#include "sync/mutex.h"

static struct mutex mutex = MUTEX(RANK_STRANDED);
static atomic_size_t twins;
static size_t bytes;
static _Thread_local bool is_ending_twin;

void stranded_twin_begins(void) { twins++; }
void stranded_twin_ending(void) { is_ending_twin = true; }

void stranded_twin_ended(void) {
    is_ending_twin = false;
    mutex_lock(&mutex);
    if (--twins == 0) memory_exempt_share(&bytes, 0);
    mutex_unlock(&mutex);
}

bool stranded_may_grow(void) { return UNLIKELY(twins > 0) && !is_ending_twin; }

void stranded_add(size_t size) {
    if (!stranded_may_grow()) return;
    mutex_lock(&mutex);
    if (twins > 0) memory_exempt_share(&bytes, bytes + size);
    mutex_unlock(&mutex);
}

void stranded_free(void *block) {
    if (UNLIKELY(is_ending_twin)) {
        mutex_lock(&mutex);
        memory_exempt_share(&bytes, bytes - MIN(bytes, memory_size(block)));
        mutex_unlock(&mutex);
    }
    memory_free(block);
}
