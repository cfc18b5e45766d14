/* name_index.h: finds the positions at which a large object may have a name, by its hash.
 * It holds no names, and takes four bytes a slot. Its size is fixed, so a crowded one is replaced.
 */
#pragma once
#include <stdbool.h>
#include <stdint.h>

struct name_index; /* One block, for memory_free and the like. */

struct name_index *name_index_create(uint32_t positions); /* For those below this, at least. */

/* Whether it is time to replace it. It then still has room for an eighth as many again. */
bool name_index_is_crowded(const struct name_index *index);

/* A position may be added again once it has been removed. */
void name_index_add(struct name_index *index, uint64_t hash, uint32_t position);
void name_index_remove(struct name_index *index, uint64_t hash, uint32_t position); /* If there. */

struct name_probe {
    const struct name_index *index;
    uint32_t slot, fingerprint;
};

struct name_probe name_probe_start(const struct name_index *index, uint64_t hash);
bool name_probe_next(struct name_probe *probe, uint32_t *position);
void name_probe_prefetch(const struct name_probe *probe);
