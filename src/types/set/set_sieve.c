/* One set's members pass through the other sets in batches. Each member is hashed at most once, and
 * a batch's cache misses overlap. */
#include "types/set/set_sieve.h"

#include <stdlib.h>

#include "base/macros.h"
#include "types/set/set_layout.h"

enum { BATCH = TABLE_BATCH };

struct sieve {
    const struct set *const *others;
    size_t other_count;
    bool present; /* Whether a member must be in all the others, or in none. */
};

struct batch {
    size_t count;
    bool is_hashed;
    struct slice members[BATCH];
    uint64_t hashes[BATCH];
    char digits[BATCH][INT_TEXT_LIMIT];
};

/* Filling a batch. Each returns whether there was anything left to take. */

static bool take_strings(struct batch *batch, struct set_walk *walk) {
    size_t count = 0;
    if (set_encoding(walk->set) == SET_TABLE) {
        void *items[BATCH];
        count = table_next_batch(set_structure(walk->set), &walk->in_table, items);
        for (size_t i = 0; i < count; i++) batch->members[i] = set_item_member(items[i]);
    } else {
        for (struct slice member; count < BATCH && set_next(walk, &member); count++) {
            if (member.data == walk->digits)
                member.data = memcpy(batch->digits[count], member.data, member.size);
            batch->members[count] = member;
        }
    }
    batch->count = count;
    return count > 0;
}

/* An intset's members are checked against other intsets as numbers. Only survivors are
 * formatted. */
static bool take_integers(struct batch *batch, struct set_walk *walk, const struct sieve *sieve) {
    const struct intset *intset = set_integers(walk->set);
    size_t count = MIN(intset_count(intset) - walk->position, BATCH);
    if (count == 0) return false;
    int64_t values[BATCH];
    for (size_t i = 0; i < count; i++) values[i] = intset_at(intset, walk->position++);
    for (size_t i = 0; i < sieve->other_count && count > 0; i++) {
        const struct intset *other = set_integers(sieve->others[i]);
        if (other) count = intset_filter(other, values, count, sieve->present);
    }
    for (size_t i = 0; i < count; i++)
        batch->members[i] = number_format_int(batch->digits[i], values[i]);
    batch->count = count;
    return true;
}

/* Filtering a batch. Each search returns a bit for every member that it found. */

static FLATTEN uint64_t find_in_table(struct batch *batch, const struct table *table) {
    for (size_t i = 0; !batch->is_hashed && i < batch->count; i++)
        batch->hashes[i] = hash_of(batch->members[i]);
    batch->is_hashed = true;
    uint64_t found = 0;
    for (uint64_t left = table_probe_batch(table, batch->hashes, batch->count); left;
         left &= left - 1) {
        int i = __builtin_ctzll(left);
        if (table_get_by(table, batch->members[i], batch->hashes[i], set_item_member))
            found |= UINT64_C(1) << i;
    }
    return found;
}

static uint64_t find_in_small(const struct batch *batch, const struct set *set) {
    uint64_t found = 0;
    for (size_t i = 0; i < batch->count; i++)
        found |= (uint64_t)set_contains(set, batch->members[i]) << i;
    return found;
}

static void thin(struct batch *batch, const struct set *set, bool present) {
    uint64_t found = set_encoding(set) == SET_TABLE ? find_in_table(batch, set_structure(set))
                                                    : find_in_small(batch, set);
    uint64_t kept = present ? found : found ^ UINT64_MAX >> (BATCH - batch->count);
    for (batch->count = 0; kept; kept &= kept - 1, batch->count++) {
        int i = __builtin_ctzll(kept);
        batch->members[batch->count] = batch->members[i];
        if (batch->is_hashed) batch->hashes[batch->count] = batch->hashes[i];
    }
}

static size_t sift(const struct set *set, const struct sieve *sieve, size_t limit,
                   set_visitor *visit, void *context) {
    bool integers = set_integers(set);
    struct set_walk walk = {set};
    struct batch batch;
    size_t total = 0;
    while (total < limit &&
           (integers ? take_integers(&batch, &walk, sieve) : take_strings(&batch, &walk))) {
        batch.is_hashed = false;
        for (size_t i = 0; i < sieve->other_count && batch.count > 0; i++) {
            const struct set *other = sieve->others[i];
            if (!integers || set_encoding(other) != SET_INTSET) thin(&batch, other, sieve->present);
        }
        size_t taken = MIN(batch.count, limit - total);
        for (size_t i = 0; visit && i < taken; i++) visit(batch.members[i], context);
        total += taken;
    }
    return total;
}

/* Choosing the order */

static int compare_sizes(const void *left, const void *right) {
    size_t a = set_count(*(const struct set *const *)left);
    size_t b = set_count(*(const struct set *const *)right);
    return (a > b) - (a < b);
}

size_t set_intersect(const struct set **sets, size_t count, size_t limit, set_visitor *visit,
                     void *context) {
    qsort(sets, count, sizeof(const struct set *), compare_sizes);
    size_t kept = 1;
    for (size_t i = 1; i < count; i++)
        if (sets[i] != sets[kept - 1]) sets[kept++] = sets[i];
    return sift(sets[0], &(struct sieve){sets + 1, kept - 1, true}, limit, visit, context);
}

void set_add_visitor(struct slice member, void *set) { set_add(set, member); }

size_t set_subtract(const struct set **sets, size_t count, set_visitor *visit, void *context) {
    enum { ADD_COST = 4 }; /* How many lookups take as long as adding a member. */
    size_t kept = 1, other_members = 0;
    for (size_t i = 1; i < count; i++) {
        if (sets[i] == sets[0]) return 0;
        other_members += set_count(sets[i]);
        if (sets[i]->body) sets[kept++] = sets[i];
    }
    struct sieve sieve = {sets + 1, kept - 1, false};

    /* With many small sets, building their union is cheaper than searching each for every
     * member. */
    struct set united = {0};
    const struct set *only_other = &united;
    if (kept > 2 && other_members * ADD_COST / (kept - 2) < set_count(sets[0])) {
        for (size_t i = 1; i < kept; i++) set_each(sets[i], set_add_visitor, &united);
        sieve = (struct sieve){&only_other, 1, false};
    }
    size_t total = sift(sets[0], &sieve, SIZE_MAX, visit, context);
    set_clear(&united);
    return total;
}
