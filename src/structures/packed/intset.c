#include "structures/packed/intset.h"

#include "base/macros.h"
#include "memory/memory.h"

enum { NEARBY = 8 }; /* How far a merge steps before it searches instead. */

static uint32_t width_of(int64_t value) {
    if (value == (int16_t)value) return sizeof(int16_t);
    return value == (int32_t)value ? sizeof(int32_t) : sizeof(int64_t);
}

static int64_t load(const void *values, size_t width, size_t index) {
    if (width == sizeof(int16_t)) return ((const int16_t *)values)[index];
    if (width == sizeof(int32_t)) return ((const int32_t *)values)[index];
    return ((const int64_t *)values)[index];
}

static void store(void *values, size_t width, size_t index, int64_t value) {
    if (width == sizeof(int16_t))
        ((int16_t *)values)[index] = (int16_t)value;
    else if (width == sizeof(int32_t))
        ((int32_t *)values)[index] = (int32_t)value;
    else
        ((int64_t *)values)[index] = value;
}

static size_t size_for(size_t count, size_t width) { return sizeof(struct intset) + count * width; }

int64_t intset_at(const struct intset *intset, size_t index) {
    return load(intset->bytes, intset->width, index);
}

/* The first index, not before `low`, whose value is at least `value`. It may be the count. */
static size_t lower_bound(const struct intset *intset, size_t low, int64_t value) {
    size_t span = intset_count(intset) - low;
    if (span == 0) return low;
    for (; span > 1; span -= span / 2)
        low += intset_at(intset, low + span / 2) < value ? span / 2 : 0;
    return low + (intset_at(intset, low) < value);
}

static bool holds_at(const struct intset *intset, size_t index, int64_t value) {
    return index < intset_count(intset) && intset_at(intset, index) == value;
}

bool intset_contains(const struct intset *intset, int64_t value) {
    return holds_at(intset, lower_bound(intset, 0, value), value);
}

bool intset_add(struct intset **intset, int64_t value) {
    size_t index = lower_bound(*intset, 0, value), count = intset_count(*intset);
    if (holds_at(*intset, index, value)) return false;
    REQUIRE(count < UINT32_MAX);
    size_t old_width = *intset ? (*intset)->width : 0, width = MAX(old_width, width_of(value));
    struct intset *grown = *intset = memory_resize(*intset, size_for(count + 1, width));
    for (size_t i = count; width > old_width && i-- > 0;)
        store(grown->bytes, width, i, load(grown->bytes, old_width, i));

    char *gap = grown->bytes + index * width;
    memmove(gap + width, gap, (count - index) * width);
    store(grown->bytes, width, index, value);
    grown->count = (uint32_t)count + 1;
    grown->width = (uint32_t)width;
    return true;
}

bool intset_remove(struct intset **intset, int64_t value) {
    struct intset *old = *intset;
    size_t index = lower_bound(old, 0, value);
    if (!holds_at(old, index, value)) return false;
    if (--old->count == 0) {
        memory_free(old);
        *intset = NULL;
        return true;
    }
    char *gap = old->bytes + index * old->width;
    memmove(gap, gap + old->width, (old->count - index) * old->width);
    *intset = memory_resize(old, size_for(old->count, old->width));
    return true;
}

size_t intset_filter(const struct intset *intset, int64_t *values, size_t count, bool present) {
    size_t kept = 0, index = 0, end = intset_count(intset);
    for (size_t i = 0; i < count; i++) {
        int64_t value = values[i];
        if (index + NEARBY < end && intset_at(intset, index + NEARBY) < value)
            index = lower_bound(intset, index + NEARBY, value);
        while (index < end && intset_at(intset, index) < value) index++;
        values[kept] = value;
        kept += holds_at(intset, index, value) == present;
    }
    return kept;
}

struct intset *intset_copy(const struct intset *intset) {
    return intset ? memory_copy(intset, size_for(intset->count, intset->width)) : NULL;
}
