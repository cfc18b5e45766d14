/* intset.h: distinct integers in ascending order, in one allocation.
 *
 *   | count: 4 | width: 4 | value | value | ...
 *
 * Every value takes 2, 4 or 8 bytes: as many as the widest that was ever added needs.
 * Contract:  finding takes O(log n) and changing O(n). A change may move the intset.
 * Ownership: NULL is the empty intset. Free one with memory_free.
 * Threads:   no locking inside. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct intset {
    uint32_t count, width;
    char bytes[];
};

static inline size_t intset_count(const struct intset *intset) {
    return intset ? intset->count : 0;
}
int64_t intset_at(const struct intset *intset, size_t index);
bool intset_contains(const struct intset *intset, int64_t value);

/* Each returns whether it changed anything. */
bool intset_add(struct intset **intset, int64_t value);
bool intset_remove(struct intset **intset, int64_t value);

/* Of some ascending values, keeps those that are `present`, or else those that are absent, in one
 * merging pass. Returns how many are left. */
size_t intset_filter(const struct intset *intset, int64_t *values, size_t count, bool present);

struct intset *intset_copy(const struct intset *intset);
