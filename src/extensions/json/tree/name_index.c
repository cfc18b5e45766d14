/* Open addressing with linear probing. A slot is EMPTY, or a TOMBSTONE, or
 *
 *   | fingerprint: the hash's bits that the position leaves room for | FIRST + position |
 *
 * There are more slots than additions, so a probe always ends. */
#include "extensions/json/tree/name_index.h"

#include "base/macros.h"
#include "memory/memory.h"

enum { EMPTY, TOMBSTONE, FIRST };

struct name_index {
    uint32_t capacity, position_mask;
    uint32_t spent; /* Slots that may be taken. No position so far has reached this. */
    uint32_t slots[];
};

struct name_index *name_index_create(uint32_t positions) {
    uint32_t capacity = positions + positions / 4 + 2;
    struct name_index *index = memory_alloc_zeroed(sizeof *index + capacity * sizeof(uint32_t));
    index->capacity = capacity;
    index->position_mask = UINT32_MAX >> __builtin_clz(capacity + FIRST);
    return index;
}

bool name_index_is_crowded(const struct name_index *index) {
    return index->spent + 1 >= index->capacity - index->capacity / 8;
}

static uint32_t slot_after(const struct name_index *index, uint32_t slot) {
    return slot + 1 == index->capacity ? 0 : slot + 1;
}

struct name_probe name_probe_start(const struct name_index *index, uint64_t hash) {
    return (struct name_probe){index, (uint32_t)((hash >> 32) * index->capacity >> 32),
                               (uint32_t)hash & ~index->position_mask};
}

bool name_probe_next(struct name_probe *probe, uint32_t *position) {
    const struct name_index *index = probe->index;
    for (uint32_t held; (held = index->slots[probe->slot]) != EMPTY;) {
        probe->slot = slot_after(index, probe->slot);
        if (held == TOMBSTONE || (held & ~index->position_mask) != probe->fingerprint) continue;
        *position = (held & index->position_mask) - FIRST;
        return true;
    }
    return false;
}

void name_probe_prefetch(const struct name_probe *probe) {
    __builtin_prefetch(&probe->index->slots[probe->slot]);
}

void name_index_add(struct name_index *index, uint64_t hash, uint32_t position) {
    index->spent = MAX(index->spent, position) + 1;
    ASSERT(index->spent < index->capacity);
    struct name_probe probe = name_probe_start(index, hash);
    while (index->slots[probe.slot] >= FIRST) probe.slot = slot_after(index, probe.slot);
    index->slots[probe.slot] = probe.fingerprint | (FIRST + position);
}

void name_index_remove(struct name_index *index, uint64_t hash, uint32_t position) {
    struct name_probe probe = name_probe_start(index, hash);
    for (uint32_t slot = probe.slot; index->slots[slot] != EMPTY; slot = slot_after(index, slot))
        if (index->slots[slot] == (probe.fingerprint | (FIRST + position))) {
            index->slots[slot] = TOMBSTONE;
            return;
        }
}
