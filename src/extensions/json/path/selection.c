/* Every step but a descent goes one level down, and a filter's operands are nested only so far.
 * That bounds the recursion. */
#include "extensions/json/path/selection.h"

#include "extensions/json/path/pattern.h"

enum { BASE_ALLOWANCE = 64 << 20, ALLOWANCE_PER_BYTE = 32, STEP_COST = 4 };

struct json_allowance json_allowance_for(struct json_value root) {
    return (struct json_allowance){BASE_ALLOWANCE + ALLOWANCE_PER_BYTE * json_memory_of(root)};
}

/* What a path and its filters' operands share. */
struct evaluation {
    struct json_value root;
    struct json_allowance *allowance;
    struct json_matcher *matcher;
};

/* One list of steps, on its way through a value. Its functions return whether to go on. */
struct search {
    struct evaluation *evaluation;
    json_match_visitor *visit;
    void *context;
    unsigned depth;
    uint32_t positions[JSON_MAX_DEPTH];
};

static bool apply(struct search *search, const struct json_part *step, struct json_value value);

static void search_from(struct evaluation *evaluation, const struct json_part *steps,
                        struct json_value start, json_match_visitor *visit, void *context) {
    struct search search;
    search.evaluation = evaluation;
    search.visit = visit;
    search.context = context;
    search.depth = 0;
    apply(&search, steps, start);
}

/* Filters */

static void visit_operand(struct evaluation *evaluation, const struct json_part *operand,
                          struct json_value current, json_match_visitor *visit, void *context) {
    if (operand->kind == PART_LITERAL)
        search_from(evaluation, NULL, json_root(&operand->literal), visit, context);
    else
        search_from(evaluation, operand->inner,
                    operand->kind == PART_ROOT ? evaluation->root : current, visit, context);
}

static bool matches(struct evaluation *evaluation, struct slice subject, struct slice pattern) {
    struct json_allowance *allowance = evaluation->allowance;
    if (!json_spend(allowance, subject.size + pattern.size / 8)) return false;
    if (!evaluation->matcher)
        evaluation->matcher =
            json_matcher_create(allowance->is_unlimited ? NULL : &allowance->pattern_ns);
    enum json_match match = json_matcher_search(evaluation->matcher, pattern, subject);
    if (match == JSON_MATCH_TOO_COSTLY) allowance->left = -1;
    return match == JSON_MATCH;
}

/* Only two numbers, or two scalars of one kind, have an order. */
static bool find_order(struct json_value a, struct json_value b, int *order) {
    enum json_kind kind = json_kind_of(a);
    if (json_kind_is_number(kind) && json_kind_is_number(json_kind_of(b)))
        *order = json_compare_numbers(a, b);
    else if (kind != json_kind_of(b) || json_kind_is_container(kind))
        return false;
    else if (kind == JSON_KIND_STRING)
        *order = slice_compare(json_string_of(a), json_string_of(b));
    else
        *order = kind == JSON_KIND_NULL ? 0 : json_boolean_of(a) - json_boolean_of(b);
    return true;
}

static bool relates(struct evaluation *evaluation, enum json_part_kind comparator,
                    struct json_value a, struct json_value b) {
    if (comparator == PART_MATCHES)
        return json_kind_of(a) == JSON_KIND_STRING && json_kind_of(b) == JSON_KIND_STRING &&
               matches(evaluation, json_string_of(a), json_string_of(b));
    size_t a_size = json_memory_of(a), b_size = json_memory_of(b);
    if (!json_spend(evaluation->allowance, MIN(a_size, b_size))) return false;
    if (comparator == PART_EQUAL || comparator == PART_UNEQUAL)
        return json_are_equal(a, b, JSON_LOOSELY) == (comparator == PART_EQUAL);
    int order;
    if (!find_order(a, b, &order)) return false;
    if (order == 0) return comparator == PART_AT_MOST || comparator == PART_AT_LEAST;
    return (order < 0) == (comparator == PART_LESS || comparator == PART_AT_MOST);
}

/* A comparison holds if it does for any pair of its operands' matches. */
struct comparison {
    struct evaluation *evaluation;
    const struct json_part *test;
    struct json_value current, left;
    bool has_pair, holds;
};

static bool on_right(struct json_value right, struct json_trail trail, void *context) {
    struct comparison *comparison = context;
    comparison->has_pair = true;
    comparison->holds =
        relates(comparison->evaluation, comparison->test->kind, comparison->left, right);
    return !comparison->holds;
}

static bool on_left(struct json_value left, struct json_trail trail, void *context) {
    struct comparison *comparison = context;
    comparison->left = left;
    visit_operand(comparison->evaluation, comparison->test->inner->next, comparison->current,
                  on_right, comparison);
    return !comparison->holds;
}

static bool on_existing(struct json_value match, struct json_trail trail, void *exists) {
    *(bool *)exists = true;
    return false;
}

static bool passes(struct evaluation *evaluation, const struct json_part *test,
                   struct json_value current) {
    if (test->kind == PART_OR || test->kind == PART_AND) {
        bool decisive = test->kind == PART_OR;
        for (const struct json_part *each = test->inner; each; each = each->next)
            if (passes(evaluation, each, current) == decisive) return decisive;
        return !decisive;
    }
    if (test->kind >= PART_CURRENT) {
        bool exists = false;
        visit_operand(evaluation, test, current, on_existing, &exists);
        return exists;
    }
    struct comparison comparison = {evaluation, test, current};
    visit_operand(evaluation, test->inner, current, on_left, &comparison);
    return comparison.holds || (test->kind == PART_UNEQUAL && !comparison.has_pair);
}

/* Steps */

/* A negative index counts from the end, and stops at the start. */
static int64_t from_start(int64_t index, size_t length) {
    return index < 0 ? MAX(index + (int64_t)length, 0) : index;
}

struct json_value json_child_for(const struct json_part *step, struct json_value parent,
                                 uint32_t *position) {
    if (json_kind_of(parent) != (step->kind == PART_NAME ? JSON_KIND_OBJECT : JSON_KIND_ARRAY))
        return (struct json_value){0};
    if (step->kind == PART_NAME) return json_member(parent, step->name, position);
    size_t length = json_length_of(parent), index = (size_t)from_start(step->index, length);
    *position = (uint32_t)index;
    return index < length ? json_child_at(parent, *position) : (struct json_value){0};
}

const struct json_part *json_follow(const struct json_part *steps, struct json_cursor *cursor) {
    for (struct json_value value = json_cursor_value(cursor); steps; steps = steps->next) {
        uint32_t position;
        if (!(value = json_child_for(steps, value, &position)).at) break;
        json_cursor_enter(cursor, position, value);
    }
    return steps;
}

static bool enter(struct search *search, const struct json_part *step, uint32_t position,
                  struct json_value child) {
    search->positions[search->depth++] = position;
    bool goes_on = apply(search, step, child);
    search->depth--;
    return goes_on;
}

static bool enter_child(struct search *search, const struct json_part *selector,
                        const struct json_part *next, struct json_value parent) {
    size_t cost = STEP_COST + (selector->kind == PART_NAME ? selector->name.size / 8 : 0);
    if (!json_spend(search->evaluation->allowance, cost)) return false;
    uint32_t position;
    struct json_value child = json_child_for(selector, parent, &position);
    return !child.at || enter(search, next, position, child);
}

/* Those that pass a test, if there is one. */
static bool enter_children(struct search *search, const struct json_part *test,
                           const struct json_part *next, struct json_value parent) {
    for (struct json_walk walk = json_walk_of(parent); json_walk_next(&walk);) {
        bool is_wanted = !test || passes(search->evaluation, test, walk.value);
        if (is_wanted ? !enter(search, next, walk.position, walk.value)
                      : !json_spend(search->evaluation->allowance, 0))
            return false;
    }
    return true;
}

static bool enter_slice(struct search *search, const struct json_part *slice,
                        struct json_value array) {
    size_t length = json_length_of(array);
    int64_t index = from_start(slice->range.start, length);
    int64_t end = MIN(from_start(slice->range.end, length), (int64_t)length);
    for (struct json_walk walk = {0}; index < end; index += slice->range.step) {
        if (!walk.value.at || slice->range.step > 1) walk = json_walk_from(array, (uint32_t)index);
        json_walk_next(&walk);
        if (!enter(search, slice->next, walk.position, walk.value)) return false;
    }
    return true;
}

static bool apply(struct search *search, const struct json_part *step, struct json_value value) {
    if (!json_spend(search->evaluation->allowance, STEP_COST)) return false;
    if (!step)
        return search->visit(value, (struct json_trail){search->positions, search->depth},
                             search->context);
    enum json_kind kind = json_kind_of(value);
    if (!json_kind_is_container(kind)) return true;
    switch (step->kind) {
    case PART_UNION:
        for (const struct json_part *each = step->inner; each; each = each->next)
            if (!enter_child(search, each, step->next, value)) return false;
        return true;
    case PART_SLICE: return kind != JSON_KIND_ARRAY || enter_slice(search, step, value);
    case PART_WILDCARD: return enter_children(search, NULL, step->next, value);
    case PART_FILTER: return enter_children(search, step->inner, step->next, value);
    case PART_DESCENT:
        return apply(search, step->next, value) && enter_children(search, NULL, step, value);
    default: return enter_child(search, step, step->next, value);
    }
}

bool json_select(const struct json_path *path, struct json_value root,
                 struct json_allowance *allowance, json_match_visitor *visit, void *context) {
    struct evaluation evaluation = {root, allowance};
    search_from(&evaluation, path->steps, root, visit, context);
    if (evaluation.matcher) json_matcher_free(evaluation.matcher);
    return json_spend(allowance, 0);
}
