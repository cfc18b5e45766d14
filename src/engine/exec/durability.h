/* durability.h: keeps replies back until the append-only log covers what they tell of.
 *
 * While the log is behind, a client's turn ends without sending. When its worker has given every
 * ready client a turn, it makes the log safe once and sends all their output.
 * Threads: any. With no log both positions stay equal, and nothing is held. */
#pragma once
#include <stdalign.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/macros.h"

struct durability {
    /* Positions in bytes, which only grow. A write is appended before its shards are unlocked. */
    alignas(CACHE_LINE) _Atomic uint64_t appended;
    _Atomic uint64_t safe;

    /* Waits until all that was appended is safe, or returns false if the disk has failed. It needs
     * no shard. Set it before the first append. */
    bool (*make_safe)(void);
};

extern struct durability durability;

static inline uint64_t durability_lag(void) {
    uint64_t safe = durability.safe;
    return durability.appended - safe;
}
