#include "store/entries/reaper.h"

#include <stdatomic.h>

#include "base/link.h"
#include "memory/memory.h"
#include "os/thread.h"
#include "store/entries/entry_layout.h"
#include "sync/mutex.h"

enum { SMALL_BLOCKS = 64 };

struct job {
    struct link link;
    void (*release)(void *thing);
    void *thing;
    int64_t objects;
};

static struct mutex mutex = MUTEX(RANK_LEAF); /* Over `jobs`. */
static pthread_cond_t has_jobs = PTHREAD_COND_INITIALIZER;
static struct link jobs = LINK_LIST(jobs);
static _Atomic int64_t pending_objects, freed_objects;

static struct job *await_job(void) {
    mutex_lock(&mutex);
    while (link_list_is_empty(&jobs)) mutex_wait(&mutex, &has_jobs);
    struct job *job = CONTAINER_OF(link_pop(&jobs), struct job, link);
    mutex_unlock(&mutex);
    return job;
}

static void reap(void *context) {
    for (;;) {
        struct job *job = await_job();
        job->release(job->thing);
        freed_objects += job->objects;
        pending_objects -= job->objects;
        memory_free(job);
        memory_flush_thread();
    }
}

void reaper_start(void) { thread_start_service("reaper", reap, NULL); }

void reaper_defer(void (*release)(void *thing), void *thing, size_t objects) {
    struct job *job =
        NEW(struct job, .release = release, .thing = thing, .objects = (int64_t)objects);
    pending_objects += job->objects;
    mutex_lock(&mutex);
    link_append(&jobs, &job->link);
    pthread_cond_signal(&has_jobs);
    mutex_unlock(&mutex);
}

void reaper_free_entry(struct entry *entry) {
    if (entry_blocks(entry) <= SMALL_BLOCKS)
        entry_free(entry);
    else
        reaper_defer(entry_free, entry, 1);
}

int64_t reaper_pending_objects(void) { return pending_objects; }
int64_t reaper_freed_objects(void) { return freed_objects; }
void reaper_reset_statistics(void) { freed_objects = 0; }
