/* thread.h: named threads, each with a thread_slot of its own. */
#pragma once
#include <pthread.h>

#include "base/macros.h"

enum { SIGNAL_STACK_SIZE = 64 * 1024 };

/* Room for Lua's 225 nested calls of gsub, and for what scripting/lua/c_stack.h keeps free. */
enum { THREAD_STACK_SIZE = (IS_SANITIZED ? 8192 : 3712) * 1024 };

/* Starts a thread, to be joined with pthread_join. `name` is a literal of at most 15 bytes.
 * thread_start ends the process if the system refuses, so it is only for the start of the server.
 * thread_try_start returns 0 or an errno. */
pthread_t thread_start(const char *name, void (*run)(void *context), void *context);
int thread_try_start(pthread_t *thread, const char *name, void (*run)(void *context),
                     void *context);

/* As thread_start, for a thread that never ends and runs no Lua, and so has a small stack. */
void thread_start_service(const char *name, void (*run)(void *context), void *context);

/* How many more threads the system would allow, up to `wanted`. It finds out by starting them. */
unsigned thread_room(unsigned wanted);

/* Gives the calling thread a sigaltstack, so that a stack overflow can be reported. Threads from
 * thread_start already have one. */
void thread_set_signal_stack(void *stack);

/* The number of CPUs that this process may keep busy, by its affinity and its cgroup's quota. */
unsigned thread_cpu_count(void);

/* Switches this thread to SCHED_BATCH, so that it does not preempt another when it wakes. */
void thread_stop_preempting(void);

/* One step of a busy wait. */
static inline void thread_relax(void) {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}
