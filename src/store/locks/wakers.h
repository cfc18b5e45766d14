/* wakers.h: how a thread that failed to get a shard or the token hears when to try again. */
#pragma once
#include <stdint.h>

enum { MAX_WAKERS = 64 };

/* After a failed try, `wake` is called from another thread once it is worth trying again. A wake-up
 * can be lost to a race, so also try again every millisecond. See db_use_waker. */
void wakers_set(unsigned id, void (*wake)(void *context), void *context);

/* For the store alone. */

enum { BRIEF_SPINS = 128 };

void wakers_wake(uint64_t waker_bits);
void back_off(unsigned attempt); /* Spins, then yields, and then naps, as the attempts go on. */
