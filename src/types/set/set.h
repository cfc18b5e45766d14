/* set.h: distinct byte strings, in one of three encodings.
 *
 * A few integers are an intset, and come out in ascending order. A few short strings are a pack, in
 * the order of their arrival. Anything more is a table. A set never goes back to a smaller one.
 * Contract:  a zeroed set is empty. A change invalidates every walk, and every slice into the set.
 * Ownership: members are copied in. Release a set that no key holds with set_clear.
 * Threads:   no locking inside. Reading never changes a set. */
#pragma once

#include "structures/packed/intset.h"
#include "structures/tables/table.h"
#include "text/number.h"
#include "types/value.h"

extern const struct value_ops set_ops;

size_t set_count(const struct set *set);
bool set_contains(const struct set *set, struct slice member);
bool set_is_packed(const struct set *set);                /* If so, set_random takes O(n). */
const struct intset *set_integers(const struct set *set); /* NULL in any other encoding. */

/* These two return whether they changed anything. */
bool set_add(struct set *set, struct slice member);
bool set_remove(struct set *set, struct slice member); /* The member may point into the set. */
/* Returns how many were new. With many members, it may go straight to a larger encoding. */
size_t set_add_all(struct set *set, const struct slice *members, size_t count);
void set_clear(struct set *set);

/* Any member of a set that is not empty, each as likely. A small set formats an integer in
 * `digits`, which has room for INT_TEXT_LIMIT bytes. */
struct slice set_random(const struct set *set, struct rng *rng, char *digits);

/*     struct set_walk walk = {set};
 *     for (struct slice member; set_next(&walk, &member);) ...
 *
 * A small set formats an integer inside the walk, so it lasts only until the next step. */
struct set_walk {
    const struct set *set;
    size_t position;
    struct table_walk in_table;
    char digits[INT_TEXT_LIMIT];
};
bool set_next(struct set_walk *walk, struct slice *member);

typedef void set_visitor(struct slice member, void *context); /* The slice lasts for the call. */
void set_each(const struct set *set, set_visitor *visit, void *context);

/* One step of a scan, as in table_scan. A small set is visited whole, whatever the cursor. */
uint64_t set_scan(const struct set *set, uint64_t cursor, set_visitor *visit, void *context);
