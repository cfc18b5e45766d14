#include "extensions/json/json_targets.h"

#include <stdlib.h>

#include "commands/common/replay.h"
#include "extensions/json/text/parser.h"

enum { MAX_GROWTH = 512 << 20 };

/* Ordering */

static int compare_positions(const uint32_t *trails, const struct json_target *a,
                             const struct json_target *b, unsigned depth) {
    for (unsigned i = 0; i < depth; i++) {
        uint32_t first = trails[a->trail + i], second = trails[b->trail + i];
        if (first != second) return first < second ? -1 : 1;
    }
    return 0;
}

static int as_in_the_text(const void *first, const void *second, void *trails) {
    const struct json_target *a = *(void *const *)first, *b = *(void *const *)second;
    int order = compare_positions(trails, a, b, MIN(a->depth, b->depth));
    return order ? order : (int)a->depth - (int)b->depth;
}

static int deepest_and_last_first(const void *first, const void *second, void *trails) {
    const struct json_target *a = *(void *const *)first, *b = *(void *const *)second;
    if (a->depth != b->depth) return (int)b->depth - (int)a->depth;
    int order = compare_positions(trails, b, a, a->depth);
    return order ? order : (a > b) - (a < b);
}

static void sort(struct json_targets *targets, int (*compare)(const void *, const void *, void *)) {
    struct json_target **order = targets->order;
    size_t sorted = 1;
    while (sorted < targets->count &&
           compare(order + sorted - 1, order + sorted, targets->trails) < 0)
        sorted++;
    if (sorted < targets->count)
        qsort_r(order, targets->count, sizeof *order, compare, targets->trails);
}

static bool is_at_or_in(const struct json_targets *targets, const struct json_target *inner,
                        const struct json_target *outer) {
    return inner->depth >= outer->depth &&
           compare_positions(targets->trails, inner, outer, outer->depth) == 0;
}

static void put_in_order(struct json_targets *targets) {
    struct json_target **order = targets->order = memory_alloc(targets->count * sizeof *order);
    for (size_t i = 0; i < targets->count; i++)
        order[i] = &targets->matches[targets->count - 1 - i];
    sort(targets, deepest_and_last_first);
    for (size_t i = 1; i < targets->count; i++)
        if (is_at_or_in(targets, order[i], order[i - 1]))
            order[i]->repeats = order[i - 1]->repeats + 1;
}

void json_targets_keep_outermost(struct json_targets *targets) {
    if (targets->count < 2) return;
    struct json_target **order = targets->order;
    bool may_nest = order[0]->depth != order[targets->count - 1]->depth;
    if (may_nest) sort(targets, as_in_the_text);
    size_t kept = 1;
    for (size_t i = 1; i < targets->count; i++)
        if (!is_at_or_in(targets, order[i], order[kept - 1])) order[kept++] = order[i];
    targets->count = kept;
    if (may_nest) sort(targets, deepest_and_last_first);
}

bool json_targets_are_siblings(const struct json_targets *targets, const struct json_target *a,
                               const struct json_target *b) {
    return a->depth == b->depth && compare_positions(targets->trails, a, b, a->depth - 1) == 0;
}

/* Finding */

struct gathering {
    VECTOR(struct json_target) matches;
    VECTOR(uint32_t) trails;
    struct json_allowance allowance;
};

static bool gather(struct json_value match, struct json_trail trail, void *context) {
    struct gathering *found = context;
    VECTOR_PUSH(&found->matches, (struct json_target){match, found->trails.count, trail.depth});
    for (unsigned i = 0; i < trail.depth; i++) VECTOR_PUSH(&found->trails, trail.positions[i]);
    return json_spend(&found->allowance,
                      sizeof(struct json_target) + trail.depth * sizeof *trail.positions);
}

static NOT_INLINE bool find_many(struct json_targets *targets, const struct json_path *path,
                                 struct args *args) {
    struct json_value root = json_cursor_value(&targets->cursor);
    struct gathering found = {.allowance = json_allowance_for(root)};
    found.allowance.is_unlimited = args_are_replayed(args);
    bool is_whole = json_select(path, root, &found.allowance, gather, &found);
    targets->matches = found.matches.items;
    targets->trails = found.trails.items;
    targets->count = targets->match_count = is_whole ? found.matches.count : 0;
    put_in_order(targets);
    if (!is_whole) args_fail(args, JSON_TOO_COSTLY);
    return is_whole;
}

bool json_targets_find(struct json_targets *targets, struct json *json,
                       const struct json_path *path, struct args *args) {
    struct json_cursor *cursor = &targets->cursor;
    json_cursor_start(cursor, json);
    targets->dead_end = NULL;
    if (!path->is_plain) return find_many(targets, path, args);

    targets->dead_end = json_follow(path->steps, cursor);
    targets->only = (struct json_target){json_cursor_value(cursor), .depth = cursor->depth};
    targets->matches = targets->only_order = &targets->only;
    targets->order = &targets->only_order;
    targets->count = targets->match_count = !targets->dead_end;
    return true;
}

void json_targets_free(struct json_targets *targets) {
    if (targets->matches == &targets->only) return;
    memory_free(targets->matches);
    memory_free(targets->order);
    memory_free(targets->trails);
}

struct json_cursor *json_targets_go(struct json_targets *targets,
                                    const struct json_target *target) {
    if (target != &targets->only)
        json_cursor_go(&targets->cursor, targets->trails + target->trail, target->depth);
    return &targets->cursor;
}

/* Limits */

bool json_targets_may_grow(size_t count, size_t size, struct args *args) {
    if (count > 1 && size > MAX_GROWTH / count && !args_are_replayed(args))
        args_fail(args, "ERR the write would add more than 512 MB to the document");
    return !args_error(args);
}

bool json_may_nest(unsigned level, unsigned depth, struct args *args) {
    if (level + depth > JSON_MAX_DEPTH) args_fail(args, "ERR " JSON_TOO_DEEP);
    return !args_error(args);
}
