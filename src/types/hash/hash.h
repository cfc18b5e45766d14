/* hash.h: a map from field names to values, in which any field may have a deadline.
 * Contract:  a small hash is one packed block, searched in O(n); a large one is a table, and never
 *            becomes small again. A hash keeps deadlines but has no clock: a field stays, however
 *            late, until it is removed. A change invalidates every slice into the hash.
 * Ownership: a hash copies what it is given, which must not point into the same hash. A small hash
 *            stores integers in binary, and formats them in the caller's `digits`.
 * Threads:   no locking inside. Reading never changes a hash. */
#pragma once

#include "base/rng.h"
#include "structures/tables/table.h"
#include "text/number.h"
#include "types/value.h"

extern const struct value_ops hash_ops;

struct field {
    struct slice name, value; /* The value's data is NULL if there is no such field. */
    int64_t deadline_ms;
};

struct field_digits {
    char name[INT_TEXT_LIMIT], value[INT_TEXT_LIMIT];
};

typedef void field_visitor(const struct field *field, void *context); /* It lasts for the call. */

size_t hash_count(const struct hash *hash);
bool hash_contains(const struct hash *hash, struct slice name);

/* `digits` has room for INT_TEXT_LIMIT bytes. The field's name may be the slice that was given. */
struct field hash_get(const struct hash *hash, struct slice name, char *digits);

/* Returns whether the field is new. The deadline may be NO_DEADLINE or KEEP_DEADLINE. */
bool hash_set(struct hash *hash, struct slice name, struct slice value, int64_t deadline_ms);
bool hash_remove(struct hash *hash, struct slice name);
void hash_clear(struct hash *hash);

/* Adds to a field, which keeps its deadline. A missing one counts as 0. Failing changes nothing. */
enum increment { INCREMENT_DONE, INCREMENT_NOT_INTEGER, INCREMENT_OVERFLOW };
enum increment hash_increment(struct hash *hash, struct slice name, int64_t step, int64_t *sum);

/* Walks a hash that does not change meanwhile. Start from {0}. A small hash gives its fields by
 * deadline, and then those that have none in the order in which they came. An integer is formatted
 * inside the walk, so it lasts only until the next step. */
struct hash_walk {
    size_t offset;
    struct table_walk table;
    struct field_digits digits;
};
bool hash_next(const struct hash *hash, struct hash_walk *walk, struct field *field);

/* As table_scan. A small hash is visited whole, whatever the cursor. */
uint64_t hash_scan(const struct hash *hash, uint64_t cursor, field_visitor *visit, void *context);

/* Every field is equally likely. The hash must have one. A large one needs no `digits`. */
struct field hash_random(const struct hash *hash, struct rng *rng, struct field_digits *digits);
bool hash_is_small(const struct hash *hash); /* If so, hash_random takes O(n). */

/* Deadlines */

int64_t hash_deadline(const struct hash *hash, struct slice name); /* None if it is missing. */

/* The field must exist. NO_DEADLINE takes its deadline away. */
void hash_set_deadline(struct hash *hash, struct slice name, int64_t deadline_ms);

/* No field's deadline is before this, which may be too early until hash_expire corrects it.
 * NO_DEADLINE means that no field has one. Takes O(1). */
int64_t hash_next_deadline(const struct hash *hash);
int64_t hash_earliest_deadline(const struct hash *hash); /* Exact, in O(n). */

/* Removes a few hundred at most of the fields whose deadline is before `now_ms`, showing each to
 * `visit` first. Returns the next cursor. A pass over the hash starts and ends at 0. */
uint32_t hash_expire(struct hash *hash, uint32_t cursor, int64_t now_ms, field_visitor *visit,
                     void *context);
