/* The commands that read every time series that has some labels, on this node or on all. */
#include "engine/admission/gathering.h"
#include "extensions/timeseries/links.h"
#include "extensions/timeseries/query/answer_parts.h"
#include "extensions/timeseries/reading.h"
#include "extensions/timeseries/selection.h"

struct inquiry {
    enum { WANTS_KEYS, WANTS_LAST_SAMPLES, WANTS_RANGES } wanted;
    struct multi_query query;
};

static struct inquiry take_inquiry(struct args *args) {
    if (strcmp(args->command, "ts.queryindex") == 0)
        return (struct inquiry){WANTS_KEYS, args_queryindex(args)};
    if (strcmp(args->command, "ts.mget") == 0)
        return (struct inquiry){WANTS_LAST_SAMPLES, args_mget(args)};
    bool is_backward = strcmp(args->command, "ts.mrevrange") == 0;
    return (struct inquiry){WANTS_RANGES, args_mrange(args, is_backward)};
}

/* Answers */

static sample_vector rows_of(const struct range_source *source, const struct inquiry *inquiry) {
    if (inquiry->wanted == WANTS_RANGES) return range_answer(&inquiry->query.range, source);
    const struct sample *last = inquiry->wanted == WANTS_LAST_SAMPLES ? last_of(source) : NULL;
    return last ? (sample_vector){memory_copy(last, sizeof *last), 1, 1} : (sample_vector){0};
}

/* Of this node's series, or of those in `slots` unless that is NULL. Leaves any error in `args`. */
static answer_vector find_answers(struct db *db, const struct inquiry *inquiry,
                                  const struct slot_set *slots, struct args *args) {
    answer_vector answers = {0};
    if (args_error(args)) return answers;
    const struct range_query *range = &inquiry->query.range;
    series_selection selection = select_series(db, &inquiry->query.filter);
    VECTOR(struct range_source) sources = {0};
    for (size_t i = 0; i < selection.count; i++) {
        const struct entry *entry = selection.items[i];
        if (slots && !slot_set_has(slots, slot_of(entry_key(entry)))) continue;
        struct linked series = {db, entry_key(entry), entry_value(entry)->body};
        VECTOR_PUSH(&answers, (struct series_answer){series.key, series.series->labels});
        VECTOR_PUSH(&sources, links_range_source(series, range->wants_latest));
    }
    if (!range_is_affordable(range, sources.items, sources.count)) refuse_filling(args);
    for (size_t i = 0; i < sources.count && !args_error(args); i++)
        answers.items[i].rows = rows_of(&sources.items[i], inquiry);
    VECTOR_FREE(&sources);
    VECTOR_FREE(&selection);
    return answers;
}

/* Moves the answers that may be shown to the front, once each, and returns those. */
static answer_vector keep_readable(answer_vector *answers, const struct inquiry *inquiry,
                                   const struct key_rights *rights, struct args *args) {
    answers_sort(answers);
    answer_vector kept = {answers->items};
    for (size_t i = 0; i < answers->count; i++) {
        struct series_answer answer = answers->items[i];
        if (kept.count && slice_equal(answer.key, kept.items[kept.count - 1].key)) continue;
        if (key_rights_cover(rights, answer.key)) {
            answers->items[i] = kept.items[kept.count];
            kept.items[kept.count++] = answer;
        } else if (inquiry->wanted != WANTS_KEYS) {
            args_fail(args, TSDB_ERROR("current user doesn't have read permission to one or more "
                                       "keys that match the specified filter"));
        }
    }
    return kept;
}

static void reply_answers(struct reply *reply, const struct inquiry *inquiry,
                          answer_vector *answers, const struct key_rights *rights,
                          struct args *args) {
    answer_vector shown = keep_readable(answers, inquiry, rights, args);
    if (args_error(args)) return;
    if (inquiry->wanted == WANTS_KEYS)
        reply_queryindex(reply, &shown);
    else
        (inquiry->wanted == WANTS_RANGES ? reply_mrange : reply_mget)(reply, &inquiry->query,
                                                                      &shown);
}

static enum status cmd_query(struct db *db, struct args *args, struct reply *reply) {
    struct inquiry inquiry = take_inquiry(args);
    if (!args_error(args) && gathering_is_needed()) {
        multi_query_free(&inquiry.query);
        return gathering_send(args, reply);
    }
    struct key_rights rights = key_rights_of(args);
    answer_vector answers = find_answers(db, &inquiry, NULL, args);
    reply_answers(reply, &inquiry, &answers, &rights, args);
    answers_free(&answers);
    key_rights_free(&rights);
    multi_query_free(&inquiry.query);
    return args_error(args);
}

/* In a cluster */

static void give_part(struct db *db, struct args *args, const struct slot_set *slots,
                      struct buffer *part) {
    struct inquiry inquiry = take_inquiry(args);
    answer_vector answers = find_answers(db, &inquiry, slots, args);
    answers_write_part(&answers, part);
    answers_free(&answers);
    multi_query_free(&inquiry.query);
}

static void reply_with_parts(struct args *args, const struct key_rights *rights,
                             const slice_vector *parts, struct reply *reply) {
    struct inquiry inquiry = take_inquiry(args);
    size_t width = inquiry.wanted == WANTS_RANGES ? range_row_width(&inquiry.query.range) : 1;
    answer_vector answers = {0};
    for (size_t i = 0; i < parts->count; i++)
        if (!answers_read_part(parts->items[i], width, &answers))
            args_fail(args, TSDB_ERROR("another master's answer cannot be read"));
    reply_answers(reply, &inquiry, &answers, rights, args);
    for (size_t i = 0; i < answers.count; i++)
        labels_release((struct labels *)answers.items[i].labels);
    answers_free(&answers);
    multi_query_free(&inquiry.query);
}

static const struct gathering gathering = {give_part, reply_with_parts};

static enum status cmd_refresh(struct db *db, struct args *args, struct reply *reply) {
    return reply_ok(reply);
}

#define LABELS_SYNTAX "[WITHLABELS | SELECTED_LABELS label [label ...]] "
#define FILTER_SYNTAX "FILTER filterExpr [filterExpr ...]"
#define MRANGE_SYNTAX                                                                              \
    SPAN_SYNTAX LABELS_SYNTAX BUCKETS_SYNTAX " " FILTER_SYNTAX " [GROUPBY label REDUCE reducer]"

// clang-format off
const struct command series_label_commands[] = {
    {"ts.queryindex", cmd_query, .arity = -2, .flags = CMD_READONLY | CMD_NEEDS_TOKEN,
     .gathering = &gathering,
     .syntax = "filterExpr [filterExpr ...]",
     .summary = "Lists the time series that have some labels."},
    {"ts.mget", cmd_query, .arity = -3, .flags = CMD_READONLY | CMD_NEEDS_TOKEN,
     .gathering = &gathering,
     .syntax = "[LATEST] " LABELS_SYNTAX FILTER_SYNTAX,
     .summary = "Gets the last sample of each time series that has some labels."},
    {"ts.mrange", cmd_query, .arity = -4, .flags = CMD_READONLY | CMD_NEEDS_TOKEN,
     .gathering = &gathering,
     .syntax = MRANGE_SYNTAX,
     .summary = "Does TS.RANGE on each time series that has some labels, and may group them."},
    {"ts.mrevrange", cmd_query, .arity = -4, .flags = CMD_READONLY | CMD_NEEDS_TOKEN,
     .gathering = &gathering,
     .syntax = MRANGE_SYNTAX,
     .summary = "Does TS.REVRANGE on each time series that has some labels, and may group them."},
    {"timeseries.refreshcluster", cmd_refresh, .arity = 1, .flags = CMD_NO_SCRIPT | CMD_FAST,
     .summary = "Has nothing to do, since queries always go by the cluster's latest map."},
    {0},
};
// clang-format on
