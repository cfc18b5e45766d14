/* SORT: the elements of a list, a set or a sorted set, ordered by themselves or by other keys. */
#include <math.h>
#include <stdlib.h>

#include "commands/common/collation.h"
#include "commands/common/ranges.h"
#include "commands/common/replay.h"
#include "commands/keys/sort_pattern.h"
#include "engine/admission/acl_check.h"
#include "engine/registry/command.h"
#include "memory/text_arena.h"
#include "store/changelog/effects.h"
#include "types/list/list.h"
#include "types/set/set.h"
#include "types/zset/zset.h"

struct item {
    struct slice element;
    union {
        double number;
        struct slice text; /* With ALPHA. Its data is NULL if BY found nothing. */
    };
    size_t arrival;
};

struct sort {
    struct db *db;
    struct sort_pattern by;
    VECTOR(struct sort_pattern) gets;
    int64_t offset, limit;
    bool descending, alphabetical, keeps_order, is_replayed;
    struct slice destination; /* Its data is NULL without STORE. */

    locale_t locale;   /* NULL to order text by its bytes. */
    bool has_no_order; /* The source is a set, so the order of arrival differs between servers. */
    VECTOR(struct item) items;
    struct text_arena arena; /* Holds the elements and weights that are not stored as text. */
    struct buffer key;
    char digits[INT_TEXT_LIMIT]; /* Of the latest value that a pattern led to. */
};

static const struct sort_pattern the_element = {.is_element = true};

static struct sort_pattern args_pattern(struct args *args, const char *option) {
    struct slice text = args_next(args);
    struct sort_pattern pattern = sort_pattern_parse(text);
    if (keys_have_slots && pattern.has_star &&
        slot_of_pattern(text) != (int)slot_of(args->words[1]))
        args_fail(args,
                  "ERR %s option of SORT denied in Cluster mode when keys formed by the pattern "
                  "may be in different slots.",
                  option);
    return pattern;
}

static void require_any_key(struct args *args, const char *option) {
    if (!acl_reads_any_key(args))
        args_fail(args, "ERR %s option of SORT denied due to insufficient ACL permissions.",
                  option);
}

static void parse_options(struct sort *sort, struct args *args, bool may_store) {
    while (args_more(args)) {
        int order = ARGS_PICK(args, "ASC", "DESC");
        if (order >= 0) {
            sort->descending = order == 1;
        } else if (args_take(args, "ALPHA")) {
            sort->alphabetical = true;
        } else if (args_take_with(args, "LIMIT", 2)) {
            sort->offset = args_int(args);
            sort->limit = args_int(args);
        } else if (may_store && args_take_with(args, "STORE", 1)) {
            sort->destination = args_next(args);
        } else if (args_take_with(args, "BY", 1)) {
            sort->by = args_pattern(args, "BY");
            sort->keeps_order |= !sort->by.has_star;
            if (sort->by.has_star) require_any_key(args, "BY");
        } else if (args_take_with(args, "GET", 1)) {
            if (sort->gets.count == 0) require_any_key(args, "GET");
            VECTOR_PUSH(&sort->gets, args_pattern(args, "GET"));
        } else {
            args_reject(args, ERR_SYNTAX);
        }
    }
    if (sort->gets.count == 0) VECTOR_PUSH(&sort->gets, the_element);
}

/* Gathering. Without sorting (BY nosort), only the elements within LIMIT are visited. */

static struct span limited(const struct sort *sort, size_t count) {
    size_t first = MIN((size_t)MAX(sort->offset, 0), count);
    return (struct span){first,
                         sort->limit < 0 ? count - first : MIN((size_t)sort->limit, count - first)};
}

static struct span span_to_gather(const struct sort *sort, size_t count) {
    return sort->keeps_order ? limited(sort, count) : (struct span){0, count};
}

static void add_item(struct sort *sort, struct slice element) {
    VECTOR_PUSH(&sort->items, (struct item){element, .arrival = sort->items.count});
}

static void gather_list(struct sort *sort, const struct list *list) {
    struct span span = span_to_gather(sort, list_length(list));
    if (span.count == 0) return;
    struct list_walk walk =
        list_walk(list, sort->keeps_order && sort->descending ? BACK : FRONT, span.first);
    while (span.count--) {
        struct slice element = list_next(&walk);
        if (list_text_is_temporary(&walk, element))
            element = text_arena_copy(&sort->arena, element);
        add_item(sort, element);
    }
}

static void gather_zset(struct sort *sort, const struct zset *zset) {
    struct span span = span_to_gather(sort, zset_count(zset));
    bool backwards = sort->keeps_order && sort->descending;
    if (backwards) span.first = zset_count(zset) - span.first - span.count;
    struct zset_walk walk;
    zset_walk_start(&walk, zset, span.first, span.count, backwards);
    for (struct scored each; zset_next(&walk, &each);)
        add_item(sort, text_arena_keep(&sort->arena, each.member, walk.digits));
}

static void gather_set(struct sort *sort, const struct set *set) {
    struct span span = span_to_gather(sort, set_count(set));
    struct set_walk walk = {set};
    struct slice member;
    for (size_t i = 0; i < span.first + span.count && set_next(&walk, &member); i++)
        if (i >= span.first) add_item(sort, text_arena_keep(&sort->arena, member, walk.digits));
}

/* Fails if the entry is of a type that cannot be sorted. */
static bool gather(struct sort *sort, const struct entry *entry, bool must_repeat) {
    switch (entry_type(entry)) {
    case TYPE_LIST: gather_list(sort, &entry_value(entry)->list); return true;
    case TYPE_ZSET: gather_zset(sort, &entry_value(entry)->zset); return true;
    case TYPE_SET:
        sort->has_no_order = true;
        if (sort->keeps_order && must_repeat) {
            sort->keeps_order = false;
            sort->alphabetical = true;
            sort->by = the_element;
        }
        gather_set(sort, &entry_value(entry)->set);
        return true;
    default: return false;
    }
}

/* Ordering */

static const char *with_nul(struct sort *sort, struct slice weight) {
    sort->key.size = 0;
    buffer_append(&sort->key, weight);
    return buffer_text(&sort->key);
}

/* Keeps a weight for compare_texts. strcoll_l needs a NUL after it. */
static struct slice keep_text(struct sort *sort, struct slice weight) {
    if (!sort->locale || !weight.data) return text_arena_keep(&sort->arena, weight, sort->digits);
    return text_arena_copy(&sort->arena, (struct slice){with_nul(sort, weight), weight.size + 1});
}

/* Older masters take an empty weight as zero, skip spaces before one, and stop at a NUL. */
static bool parse_weight(struct sort *sort, struct slice weight, double *number) {
    if (number_parse_double(weight, number)) return true;
    if (!sort->is_replayed) return false;
    char *end;
    *number = strtod(with_nul(sort, weight), &end);
    return !*end && !isnan(*number);
}

/* Fails if a weight should be a number and is not. A missing one counts as zero. */
static bool weigh(struct sort *sort) {
    bool all_numbers = true;
    for (size_t i = 0; i < sort->items.count; i++) {
        struct item *item = &sort->items.items[i];
        struct slice weight =
            sort_pattern_look_up(sort->db, &sort->by, item->element, &sort->key, sort->digits);
        if (sort->alphabetical)
            item->text = keep_text(sort, weight);
        else if (weight.data)
            all_numbers &= parse_weight(sort, weight, &item->number);
    }
    return all_numbers;
}

static int compare_texts(struct slice a, struct slice b, locale_t locale) {
    if (!a.data || !b.data) return !b.data - !a.data;
    return locale ? strcoll_l(a.data, b.data, locale) : slice_compare(a, b);
}

static int compare_items(const void *left, const void *right, void *context) {
    const struct sort *sort = context;
    const struct item *a = sort->descending ? right : left, *b = sort->descending ? left : right;
    int order = sort->alphabetical ? compare_texts(a->text, b->text, sort->locale)
                                   : (a->number > b->number) - (a->number < b->number);
    if (order) return order;
    if (!sort->alphabetical || sort->has_no_order) return slice_compare(a->element, b->element);
    return (a->arrival < b->arrival) == sort->descending ? 1 : -1;
}

/* Results */

/* Each element within the span yields one value for each GET. */
static struct slice value_at(struct sort *sort, struct span span, size_t index) {
    struct slice element = sort->items.items[span.first + index / sort->gets.count].element;
    return sort_pattern_look_up(sort->db, &sort->gets.items[index % sort->gets.count], element,
                                &sort->key, sort->digits);
}

static enum status deliver(struct sort *sort, struct span span, struct reply *reply) {
    size_t count = span.count * sort->gets.count;
    if (!sort->destination.data) {
        reply_array(reply, count);
        for (size_t i = 0; i < count; i++) reply_string_or_null(reply, value_at(sort, span, i));
        return STATUS_OK;
    }
    struct list result = {0};
    for (size_t i = 0; i < count; i++) {
        struct slice value = value_at(sort, span, i);
        list_push(&result, BACK, value.data ? value : S(""));
    }
    db_store_list(sort->db, sort->destination, result, "sortstore");
    if (count > 0) db_count_changes(sort->db, count - 1);
    return reply_count(reply, count);
}

static enum status run(struct sort *sort, struct args *args, struct reply *reply, bool may_store) {
    struct slice key = args_next(args);
    parse_options(sort, args, may_store);
    if (args_error(args)) return args_error(args);

    /* What is stored, or what a script sees, must not depend on a set's internal order. */
    bool must_repeat = sort->destination.data || !args->blocker;
    const struct entry *entry = db_read(sort->db, key);
    if (entry && !gather(sort, entry, must_repeat)) return ERR_WRONG_TYPE;
    size_t count = sort->items.count;
    if (sort->keeps_order) return deliver(sort, (struct span){0, count}, reply);

    /* What is stored must not depend on the locale either, since a replica's may differ. */
    if (!sort->destination.data) sort->locale = collation_locale();
    if (!weigh(sort))
        return args_fail(args, "ERR One or more scores can't be converted into double");
    if (count > 1) qsort_r(sort->items.items, count, sizeof(struct item), compare_items, sort);
    return deliver(sort, limited(sort, count), reply);
}

static enum status sort_key(struct db *db, struct args *args, struct reply *reply, bool may_store) {
    struct sort sort = {
        .db = db, .by = the_element, .limit = -1, .is_replayed = args_are_replayed(args)};
    enum status status = run(&sort, args, reply, may_store);
    VECTOR_FREE(&sort.gets);
    VECTOR_FREE(&sort.items);
    text_arena_free(&sort.arena);
    buffer_free(&sort.key);
    return status;
}

static enum status cmd_sort(struct db *db, struct args *args, struct reply *reply) {
    return sort_key(db, args, reply, true);
}

static enum status cmd_sort_ro(struct db *db, struct args *args, struct reply *reply) {
    return sort_key(db, args, reply, false);
}

/* Finding the keys */

static bool takes_pattern(struct slice option) {
    return slice_is(option, "BY") || slice_is(option, "GET");
}

static size_t words_in_option(struct slice option) {
    if (slice_is(option, "LIMIT")) return 3;
    return takes_pattern(option) || slice_is(option, "STORE") ? 2 : 1;
}

static bool reads_other_keys(const struct slice *words, size_t count) {
    for (size_t i = 2; i + 1 < count; i += words_in_option(words[i]))
        if (takes_pattern(words[i]) && sort_pattern_parse(words[i + 1]).has_star) return true;
    return false;
}

static bool find_source(const struct slice *words, size_t count, key_vector *keys) {
    VECTOR_PUSH(keys, (struct key_reference){1, USE_READ});
    return true;
}

static bool find_source_and_destination(const struct slice *words, size_t count, key_vector *keys) {
    size_t destination = 0;
    for (size_t i = 2; i + 1 < count; i += words_in_option(words[i]))
        if (slice_is(words[i], "STORE")) destination = i + 1;
    find_source(words, count, keys);
    if (destination) VECTOR_PUSH(keys, (struct key_reference){destination, USE_OVERWRITE});
    return true;
}

#define SORT_ROW                                                                                   \
    .arity = -2, .acl = ACL_SET | ACL_SORTEDSET | ACL_LIST | ACL_DANGEROUS,                        \
    .needs_token_with = reads_other_keys
#define SORT_SYNTAX                                                                                \
    "key [BY pattern] [LIMIT offset count] [GET pattern [GET pattern ...]] [ASC | DESC] [ALPHA]"

// clang-format off
const struct command sort_commands[] = {
    {"sort", cmd_sort, SORT_ROW, .flags = CMD_WRITE | CMD_DENY_OOM,
     .keys = {KEY_AT(1, USE_READ), KEYS_UNKNOWN(USE_READ), KEYS_UNKNOWN(USE_OVERWRITE)},
     .find_keys = find_source_and_destination, .syntax = SORT_SYNTAX " [STORE destination]",
     .summary = "Orders the elements of a list, set or sorted set, and returns or stores them."},
    {"sort_ro", cmd_sort_ro, SORT_ROW, .flags = CMD_READONLY,
     .keys = {KEY_AT(1, USE_READ), KEYS_UNKNOWN(USE_READ)},
     .find_keys = find_source, .syntax = SORT_SYNTAX,
     .summary = "SORT without storing, so that a replica can serve it."},
    {0},
};
// clang-format on
