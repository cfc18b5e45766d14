/* ARGREP: the elements in a range of an array that pass any, or all, of some tests. */
#include "extensions/array/array_type.h"
#include "extensions/array/array_words.h"
#include "extensions/array/regex/regex.h"
#include "text/glob.h"

enum { MOST_PREDICATES = 250 };

enum predicate_kind { EXACT, MATCH, GLOB, RE };

struct predicate {
    enum predicate_kind kind;
    struct slice text;
    struct regex *regex;
};

struct query {
    VECTOR(struct predicate) predicates;
    bool needs_all, any_case, with_values;
    uint64_t limit;
    struct regex_budget budget;
    struct buffer lowered; /* Scratch. */
};

/* Testing an element */

static bool contains(struct slice text, struct slice part) {
    return memmem(text.data, text.size, part.data, part.size);
}

static struct slice copy_lowered(char *restrict out, struct slice text) {
    for (size_t i = 0; i < text.size; i++) out[i] = ascii_lower(text.data[i]);
    return (struct slice){out, text.size};
}

/* Searches copies in lower case. A long text is taken in windows that overlap. */
static bool contains_in_any_case(struct slice text, struct slice part, struct buffer *scratch) {
    enum { LEAST_STEP = 16 * 1024 };
    if (part.size > text.size) return false;
    size_t step = MAX(part.size, LEAST_STEP), window = MIN(step + part.size, text.size);
    char *room = buffer_reserve(scratch, part.size + window);
    part = copy_lowered(room, part);
    for (;; text = slice_skip(text, step)) {
        if (contains(copy_lowered(room + part.size, slice_head(text, window)), part)) return true;
        if (text.size <= window) return false;
    }
}

static bool passes(struct query *query, const struct predicate *predicate, struct slice text) {
    struct slice wanted = predicate->text;
    if (predicate->kind == RE) return regex_matches(predicate->regex, text);
    if (predicate->kind == GLOB)
        return (query->any_case ? glob_match_any_case : glob_match)(wanted, text);
    if (predicate->kind == EXACT && text.size != wanted.size) return false;
    if (query->any_case) return contains_in_any_case(text, wanted, &query->lowered);
    return predicate->kind == EXACT ? slice_equal(text, wanted) : contains(text, wanted);
}

static bool is_wanted(struct query *query, struct item item) {
    char digits[ITEM_TEXT_LIMIT];
    struct slice text = item_text(item, digits);
    for (size_t i = 0; i < query->predicates.count; i++)
        if (passes(query, &query->predicates.items[i], text) != query->needs_all)
            return !query->needs_all;
    return query->needs_all;
}

/* Parsing */

/* "+" is the highest index that is set, so it is not known until the key is read. */
struct bound {
    uint64_t index;
    bool is_highest;
};

static struct bound parse_bound(struct args *args) {
    if (args_take(args, "+")) return (struct bound){.is_highest = true};
    return (struct bound){args_take(args, "-") ? 0 : args_index(args)};
}

static void parse_predicate(struct args *args, struct query *query) {
    int kind = ARGS_PICK(args, "EXACT", "MATCH", "GLOB", "RE");
    if (kind < 0) args_reject(args, ERR_SYNTAX);
    struct slice text = args_next(args);
    if (query->predicates.count == MOST_PREDICATES)
        args_fail(args, "ERR too many predicates, maximum is %d", MOST_PREDICATES);
    if (kind == RE && text.size > REGEX_MAX_SIZE)
        args_fail(args, "ERR regular expression is too long, maximum is %d bytes", REGEX_MAX_SIZE);
    if (kind == GLOB && !glob_is_affordable(text)) args_reject(args, ERR_COSTLY_PATTERN);
    VECTOR_PUSH(&query->predicates, (struct predicate){(enum predicate_kind)kind, text});
}

static void parse_query(struct args *args, struct query *query) {
    while (args_more(args)) {
        if (args_take(args, "AND"))
            query->needs_all = true;
        else if (args_take(args, "OR"))
            query->needs_all = false;
        else if (args_take(args, "NOCASE"))
            query->any_case = true;
        else if (args_take(args, "WITHVALUES"))
            query->with_values = true;
        else if (args_take_with(args, "LIMIT", 1))
            query->limit = args_limit(args);
        else
            parse_predicate(args, query);
    }
    if (query->predicates.count == 0) args_reject(args, ERR_SYNTAX);

    for (size_t i = 0; i < query->predicates.count && !args_error(args); i++) {
        struct predicate *predicate = &query->predicates.items[i];
        if (predicate->kind != RE) continue;
        const char *error;
        predicate->regex = regex_create(predicate->text, query->any_case, &query->budget, &error);
        if (!predicate->regex) args_fail(args, "%s", error);
    }
}

static void free_query(struct query *query) {
    for (size_t i = 0; i < query->predicates.count; i++)
        regex_free(query->predicates.items[i].regex);
    VECTOR_FREE(&query->predicates);
    buffer_free(&query->lowered);
}

/* The command */

static uint64_t index_of(struct bound bound, const struct array *array) {
    return bound.is_highest ? array_length(array) - 1 : bound.index;
}

static enum status grep(struct db *db, struct args *args, struct reply *reply,
                        struct query *query) {
    struct slice key = args_next(args);
    struct bound start = parse_bound(args), end = parse_bound(args);
    parse_query(args, query);
    if (args_error(args)) return args_error(args);
    const struct array *array = db_read_array(db, key);
    if (!array) return ERR_WRONG_TYPE;

    size_t mark = reply_mark(reply), count = 0;
    struct array_walk walk = array_walk(array, index_of(start, array), index_of(end, array));
    for (struct array_element each; count < query->limit && array_next(&walk, &each);) {
        bool is_found = is_wanted(query, each.item);
        if (query->budget.is_overdrawn)
            return args_fail(args, "ERR regular expression is too costly");
        if (!is_found) continue;
        query->with_values ? reply_element(reply, each) : (void)reply_index(reply, each.index);
        count++;
    }
    return reply_array_at(reply, mark, count);
}

static enum status cmd_grep(struct db *db, struct args *args, struct reply *reply) {
    struct query query = {.limit = UINT64_MAX};
    enum status status = grep(db, args, reply, &query);
    free_query(&query);
    return status;
}

// clang-format off
const struct command array_grep_commands[] = {
    {"argrep", cmd_grep, .arity = -6, .flags = CMD_READONLY, .keys = {KEY_AT(1, USE_READ)},
     .syntax = "key start end <EXACT string | MATCH string | GLOB pattern | RE pattern> "
               "[<EXACT string | MATCH string | GLOB pattern | RE pattern> ...] [AND | OR] "
               "[LIMIT limit] [WITHVALUES] [NOCASE]",
     .summary = "Finds the elements in a range of an array that match texts or patterns."},
    {0},
};
// clang-format on
