/* set_sieve.h: intersections and differences of sets, without building them.
 * Contract: no set changes during a call. Members come in the order of the set that is walked, and
 *           the array of sets is reordered.
 * Threads:  no locking inside. */
#pragma once
#include "types/set/set.h"

/* Visits at most `limit` members that all the sets have, walking the smallest. Returns how many.
 * `visit` may be NULL. */
size_t set_intersect(const struct set **sets, size_t count, size_t limit, set_visitor *visit,
                     void *context);

/* Visits the members of the first set that no other has. Returns how many. */
size_t set_subtract(const struct set **sets, size_t count, set_visitor *visit, void *context);

void set_add_visitor(struct slice member, void *set); /* Collects what is visited in a set. */
