/* selection.h: finds what a path matches in a document.
 * Contract: a path such as `$..*..*` can match far more than the document holds, so all work is
 *           paid for from an allowance that grows with the document's size.
 * Threads:  it changes neither the path nor the document. */
#pragma once
#include "extensions/json/path/path.h"
#include "extensions/json/tree/cursor.h"

#define JSON_TOO_COSTLY "ERR the path matches too much, or is too costly to evaluate"

/* It is counted in bytes of output. Looking at a value costs as much as a few. */
struct json_allowance {
    int64_t left;
    bool is_unlimited;  /* For a command that has already run elsewhere, and so must not fail. */
    int64_t pattern_ns; /* What regular expressions have used of their own, which is in time. */
};

struct json_allowance json_allowance_for(struct json_value root);

/* Returns whether the allowance has not run out. */
static inline bool json_spend(struct json_allowance *allowance, size_t cost) {
    return allowance->is_unlimited || (allowance->left -= (int64_t)cost) >= 0;
}

/* The positions that lead from the root to a match. */
struct json_trail {
    const uint32_t *positions;
    unsigned depth;
};

/* Returns whether to go on. */
typedef bool json_match_visitor(struct json_value match, struct json_trail trail, void *context);

/* Visits matches in the path's order, which may repeat some. Fails if the allowance runs out. */
bool json_select(const struct json_path *path, struct json_value root,
                 struct json_allowance *allowance, json_match_visitor *visit, void *context);

/* The child that a name or an index selects, if any. */
struct json_value json_child_for(const struct json_part *step, struct json_value parent,
                                 uint32_t *position);

/* Takes a cursor along a plain path's steps. Returns the first that leads nowhere, or NULL. */
const struct json_part *json_follow(const struct json_part *steps, struct json_cursor *cursor);
