/* json_targets.h: the places that a write is to change, all found before it changes any.
 *
 * A write checks every target, and only then changes them, so one that fails changes nothing. It
 * goes deepest first, and from last to first, so no change moves a target that is still to come. */
#pragma once
#include "extensions/json/json_type.h"

struct json_target {
    struct json_value value; /* Until the first change. */
    size_t trail;            /* Where its positions start. */
    unsigned depth;
    unsigned repeats;              /* How many just before it, in order, are the same place. */
    size_t result_at, result_size; /* For the command's own use. */
};

struct json_targets {
    struct json_target *matches; /* In the path's order. */
    size_t match_count;
    struct json_target **order; /* In which to change them. */
    size_t count;

    /* If a plain path matched nothing: the step that led nowhere from where the cursor is. */
    const struct json_part *dead_end;
    struct json_cursor cursor;

    struct json_target only, *only_order; /* A plain path needs no allocation. */
    uint32_t *trails;
};

/* Records any error in `args`. Either way, free the targets afterwards. */
bool json_targets_find(struct json_targets *targets, struct json *json,
                       const struct json_path *path, struct args *args);
void json_targets_free(struct json_targets *targets);

/* Takes out of the order each target that repeats another, or is inside one. */
void json_targets_keep_outermost(struct json_targets *targets);

/* Whether `size` bytes of text may be added to each of `count` targets. Records any error. */
bool json_targets_may_grow(size_t count, size_t size, struct args *args);
/* Whether a value that nests `depth` deep may go at that `level`. Records any error. */
bool json_may_nest(unsigned level, unsigned depth, struct args *args);

struct json_cursor *json_targets_go(struct json_targets *targets, const struct json_target *target);
bool json_targets_are_siblings(const struct json_targets *targets, const struct json_target *a,
                               const struct json_target *b);
