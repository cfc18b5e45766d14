#include "store/locks/wakers.h"

#include <sched.h>
#include <unistd.h>

#include "base/macros.h"
#include "os/thread.h"
#include "sync/heartbeat.h"

enum { YIELDS = 64, NAP_US = 50 };

static struct {
    void (*wake)(void *context);
    void *context;
} wakers[MAX_WAKERS];

void wakers_set(unsigned id, void (*wake)(void *context), void *context) {
    wakers[id].wake = wake;
    wakers[id].context = context;
}

NOT_INLINE void wakers_wake(uint64_t waker_bits) {
    for (; waker_bits; waker_bits &= waker_bits - 1) {
        int id = __builtin_ctzll(waker_bits);
        wakers[id].wake(wakers[id].context);
    }
}

void back_off(unsigned attempt) {
    if (attempt < BRIEF_SPINS) {
        thread_relax();
    } else if (attempt < BRIEF_SPINS + YIELDS) {
        sched_yield();
    } else {
        heartbeat_excuse(); /* If the holder has hung, its own heartbeat shows that. */
        usleep(NAP_US);
    }
}
