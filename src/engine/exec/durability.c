#include "engine/exec/durability.h"

#include <stdalign.h>
#include <stdatomic.h>

#include "base/macros.h"
#include "store/changelog/journal.h"
#include "sync/heartbeat.h"

static struct {
    alignas(CACHE_LINE) _Atomic uint64_t appended;
    _Atomic uint64_t safe, safe_units;
    bool (*make_safe)(void);
} positions;

static struct { alignas(CACHE_LINE) _Atomic int64_t offset; } streamed;

uint64_t durability_appended(void) { return positions.appended; }
uint64_t durability_safe(void) { return positions.safe; }

uint64_t durability_lag(void) {
    uint64_t safe = positions.safe; /* First, or it could pass the `appended` that we read. */
    return positions.appended - safe + journal_own_bytes();
}

bool durability_covers(uint64_t units) {
    return !(journal_streams() >> STREAM_FOR_LOG & 1) || units <= positions.safe_units;
}

static bool flush(void) {
    heartbeat_begin_excuse();
    bool is_safe = positions.make_safe();
    heartbeat_end_excuse();
    return is_safe;
}

bool durability_make_safe(void) {
    uint64_t units = journal_merge(), safe = positions.safe;
    if (safe < positions.appended && !flush()) return false;
    for (uint64_t known = positions.safe_units; known < units;)
        if (atomic_compare_exchange_weak(&positions.safe_units, &known, units)) break;
    return true;
}

struct write_positions durability_positions(void) {
    journal_merge();
    return (struct write_positions){positions.appended, streamed.offset};
}

void durability_note_streamed(int64_t offset) {
    atomic_store_explicit(&streamed.offset, offset, memory_order_release);
}

void durability_set_flusher(bool (*make_safe)(void)) { positions.make_safe = make_safe; }

void durability_note_appended(uint64_t bytes) {
    atomic_store_explicit(&positions.appended, positions.appended + bytes, memory_order_release);
}

void durability_note_safe(uint64_t position) {
    ASSERT(position <= positions.appended);
    if (position > positions.safe) positions.safe = position;
}
