/* A reader announces and then looks for an owner. A writer becomes the owner and then looks for
 * announcements. All of that is sequentially consistent, so at least one of them sees the other. */
#include "store/locks/readers.h"

#include "base/clock.h"
#include "store/keyspace/shard.h"

enum { WORDS = SHARD_COUNT / 64, HOLD_BACK_MS = 2 };

static struct { alignas(CACHE_LINE) _Atomic uint64_t bits[WORDS]; } announced[THREAD_SLOTS];

void readers_announce(unsigned shard) {
    announced[thread_slot].bits[shard / 64] |= 1ULL << shard % 64;
}

void readers_announce_all(const struct shard_set *set) {
    for (unsigned word = 0; word < WORDS; word++)
        if (set->bits[word]) announced[thread_slot].bits[word] = set->bits[word];
}

void readers_withdraw(void) {
    for (unsigned word = 0; word < WORDS; word++)
        atomic_store_explicit(&announced[thread_slot].bits[word], 0, memory_order_release);
}

/* An owner strikes names off the list, so the list counts only once there is seen to be none. */
bool readers_admit(unsigned shard) {
    struct shard *lock = &shards[shard];
    _Atomic uint32_t *list = &lock->readers[thread_slot / 32];
    for (uint32_t own = 1U << thread_slot % 32;; *list |= own) {
        if (lock->owner || lock->wanted || readers_are_held_back(shard)) return false;
        if (LIKELY(*list & own)) return true;
    }
}

static NOT_INLINE bool strike_off(unsigned shard, unsigned word, uint32_t listed) {
    for (uint32_t left = listed; left; left &= left - 1)
        if (announced[word * 32 + (unsigned)__builtin_ctz(left)].bits[shard / 64] >> shard % 64 & 1)
            return false;
    shards[shard].readers[word] &= ~listed;
    return true;
}

/* The owner stays listed itself, which spares its next read a write. */
bool readers_have_left(unsigned shard) {
    struct shard *lock = &shards[shard];
    for (unsigned word = 0; word < COUNT_OF(lock->readers); word++) {
        uint32_t own = word == thread_slot / 32 ? 1U << thread_slot % 32 : 0;
        uint32_t others = lock->readers[word] & ~own;
        if (UNLIKELY(others) && !strike_off(shard, word, others)) return false;
    }
    atomic_store_explicit(&lock->writer_asked_ms, 0, memory_order_relaxed);
    return true;
}

void readers_hold_back(unsigned shard) {
    uint16_t now_ms = (uint16_t)clock_steady_ms();
    shards[shard].writer_asked_ms = now_ms ? now_ms : UINT16_MAX;
}

bool readers_are_held_back(unsigned shard) {
    uint16_t asked_ms = shards[shard].writer_asked_ms;
    if (LIKELY(!asked_ms)) return false;
    if ((uint16_t)(clock_steady_ms() - asked_ms) <= HOLD_BACK_MS) return true;
    atomic_compare_exchange_strong(&shards[shard].writer_asked_ms, &asked_ms, 0);
    return false;
}
