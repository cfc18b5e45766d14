/* zset.h: a sorted set: distinct members, ordered by score and then by their bytes.
 * Contract:  a small set is one packed block, and a large one a counted B+tree beside a table,
 *            where lookups take O(1) and ranks O(log n). Bounds turn into ranks, so that every
 *            range is a range of ranks. Scores are never NaN.
 * Ownership: a set copies members, which must not point into that same set. Slices that it gives
 *            out last until it changes, except that a packed set formats integers in `digits`,
 *            which has room for INT_TEXT_LIMIT bytes.
 * Threads:   no locking inside. */
#pragma once

#include "structures/trees/btree.h"
#include "text/number.h"
#include "types/value.h"

extern const struct value_ops zset_ops;

struct scored {
    struct slice member;
    double score;
};

size_t zset_count(const struct zset *zset);
void zset_clear(struct zset *zset);

/* Members */

bool zset_score(const struct zset *zset, struct slice member, double *score);
bool zset_rank(const struct zset *zset, struct slice member, size_t *rank, double *score);
bool zset_put(struct zset *zset, struct slice member, double score); /* Whether it is new. */
bool zset_remove(struct zset *zset, struct slice member);

/* zset_put in two halves, for a score that depends on the old one. The set must not change between
 * them. */
struct zset_spot {
    struct slice member;
    bool found;
    double score;

    size_t rank;             /* In a packed set. */
    struct btree_item *item; /* In a large one. */
    uint64_t hash;
};
struct zset_spot zset_find(const struct zset *zset, struct slice member);
void zset_write(struct zset *zset, const struct zset_spot *spot, double score);

/* Ranks */

/* How many members lie below a bound, or with `or_equal` not above it. Counting by member means
 * something only when all scores are equal. */
size_t zset_count_below_score(const struct zset *zset, double score, bool or_equal);
size_t zset_count_below_member(const struct zset *zset, struct slice member, bool or_equal);

/* The ranks given to these must exist. */
struct scored zset_at(const struct zset *zset, size_t rank, char *digits);
void zset_remove_ranks(struct zset *zset, size_t first, size_t count);

/* Walks the `count` ranks from `first` up, or the same ones from the top down:
 *
 *     struct zset_walk walk;
 *     zset_walk_start(&walk, zset, 0, zset_count(zset), false);
 *     for (struct scored each; zset_next(&walk, &each);) ...
 *
 * An integer member is formatted inside the walk, so it lasts only until the next step. */
struct zset_walk {
    const struct score_pack *pack;
    const char *edge; /* With `rank`, the boundary between what was visited and what was not. */
    size_t rank, left;
    bool descending;
    struct btree_walk tree;
    const struct table *twin; /* A twin is only walked whole, and not quite in order. */
    char digits[INT_TEXT_LIMIT];
};
void zset_walk_start(struct zset_walk *walk, const struct zset *zset, size_t first, size_t count,
                     bool descending);
bool zset_next(struct zset_walk *walk, struct scored *next);

/* Visits a few members of a set that may change between calls, as table_scan does. A packed set is
 * visited whole. A member lasts for the call. */
typedef void zset_visitor(struct scored element, void *context);
uint64_t zset_scan(const struct zset *zset, uint64_t cursor, zset_visitor *visit, void *context);

/* Encodings */

bool zset_is_packed(const struct zset *zset);

/* Skips the packed stage if `count` members are too many for it. An empty set then has a body, so
 * it needs a member or zset_compact before the store sees it. */
void zset_expect(struct zset *zset, size_t count);
void zset_compact(struct zset *zset); /* Packs a set that is small enough. */

bool zset_is_valid(const struct zset *zset); /* Checks every invariant, slowly. */
