#include "os/thread.h"

#include <errno.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/log.h"
#include "memory/memory.h"
#include "os/affinity.h"
#include "os/cgroup.h"
#include "sync/thread_slot.h"

enum { START_TRIES = 50, RETRY_US = 2000, PROBE_STACK_SIZE = (IS_SANITIZED ? 4096 : 512) * 1024 };

static struct slot {
    atomic_bool taken;
    const char *name;
    void (*run)(void *context);
    void *context;
} slots[THREAD_SLOTS];

static struct slot *claim_slot(void) {
    for (unsigned i = 1; i < THREAD_SLOTS; i++)
        if (!atomic_exchange(&slots[i].taken, true)) return &slots[i];
    return NULL;
}

void thread_set_signal_stack(void *stack) {
    if (!IS_SANITIZED) sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = SIGNAL_STACK_SIZE}, NULL);
}

static void *run_in_slot(void *argument) {
    char signal_stack[SIGNAL_STACK_SIZE];
    thread_set_signal_stack(signal_stack);
    struct slot *slot = argument;
    thread_slot = (unsigned)(slot - slots);
    pthread_setname_np(pthread_self(), slot->name);
    slot->run(slot->context);
    memory_flush_thread();
    slot->taken = false;
    return NULL;
}

static int try_start(pthread_t *thread, const char *name, void (*run)(void *context), void *context,
                     size_t stack_size) {
    struct slot *slot = claim_slot();
    if (!slot) return EAGAIN;
    slot->name = name;
    slot->run = run;
    slot->context = context;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, stack_size);
    int failure = pthread_create(thread, &attributes, run_in_slot, slot);
    pthread_attr_destroy(&attributes);
    if (failure) slot->taken = false;
    return failure;
}

int thread_try_start(pthread_t *thread, const char *name, void (*run)(void *context),
                     void *context) {
    return try_start(thread, name, run, context, THREAD_STACK_SIZE);
}

static pthread_t start(const char *name, void (*run)(void *context), void *context,
                       size_t stack_size) {
    pthread_t thread;
    int failure;
    /* A thread that has been joined counts against the limit for a moment longer. */
    for (int tries = 0; (failure = try_start(&thread, name, run, context, stack_size)); tries++) {
        if (tries == START_TRIES)
            log_fatal("Cannot start the %s thread: %s. Raise the limit on processes", name,
                      strerror(failure));
        usleep(RETRY_US);
    }
    return thread;
}

pthread_t thread_start(const char *name, void (*run)(void *context), void *context) {
    return start(name, run, context, THREAD_STACK_SIZE);
}

/* Saving a value can take half of its stack: LZF's table alone has 256 KB. */
void thread_start_service(const char *name, void (*run)(void *context), void *context) {
    pthread_detach(start(name, run, context, THREAD_STACK_SIZE / (IS_SANITIZED ? 2 : 4)));
}

static void *await_release(void *release) {
    while (sem_wait(release) != 0) continue;
    return NULL;
}

static bool try_probe(pthread_t *probe, char *stack, sem_t *release) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstack(&attributes, stack, PROBE_STACK_SIZE);
    int failure = pthread_create(probe, &attributes, await_release, release);
    pthread_attr_destroy(&attributes);
    return !failure;
}

/* The stacks are our own, because the C library would keep its for reuse, against ulimit -v. */
unsigned thread_room(unsigned wanted) {
    ASSERT(wanted <= THREAD_SLOTS);
    size_t size = (size_t)wanted * PROBE_STACK_SIZE;
    char *stacks =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    if (stacks == MAP_FAILED) return 0;
    pthread_t probes[THREAD_SLOTS];
    sem_t release;
    sem_init(&release, 0, 0);
    unsigned count = 0;
    while (count < wanted &&
           try_probe(&probes[count], stacks + (size_t)count * PROBE_STACK_SIZE, &release))
        count++;
    for (unsigned i = 0; i < count; i++) sem_post(&release);
    for (unsigned i = 0; i < count; i++) pthread_join(probes[i], NULL);
    sem_destroy(&release);
    munmap(stacks, size);
    return count;
}

unsigned thread_cpu_count(void) {
    struct cpus allowed = affinity_of_caller();
    unsigned count = (unsigned)CPU_COUNT_S(sizeof allowed.sets, allowed.sets),
             quota = cgroup_cpu_quota("");
    return count ? MIN(count, quota) : 1;
}

void thread_stop_preempting(void) {
    pthread_setschedparam(pthread_self(), SCHED_BATCH, &(struct sched_param){0});
}
