/* The commands that make a time series, and change its samples and its options. */
#include "commands/common/replay.h"
#include "engine/request/plan.h"
#include "extensions/timeseries/creation.h"
#include "extensions/timeseries/links.h"
#include "extensions/timeseries/value/defaults.h"
#include "store/changelog/effects.h"
#include "store/tags.h"

#define NOT_A_SERIES TSDB_ERROR("the key is not a TSDB key")
#define INVALID_TIME TSDB_ERROR("invalid timestamp")

static enum status cmd_create(struct db *db, struct args *args, struct reply *reply) {
    struct slice key = args_next(args);
    struct series_description description = args_series_description(args, series_default_options());
    if (args_error(args)) return args_error(args);
    struct edit edit;
    if (!db_edit_series(db, key, &edit) || edit_key_existed(&edit))
        return args_fail(args, TSDB_ERROR("key already exists"));
    series_begin(&edit, &description);
    db_commit(&edit, "ts.create", 1);
    return reply_ok(reply);
}

static enum status cmd_alter(struct db *db, struct args *args, struct reply *reply) {
    struct edit edit;
    struct series_body *series = series_to_edit(db, args_next(args), &edit, args);
    if (!series) return args_error(args);
    struct series_description description = args_series_description(args, series->options);
    if (args_error(args)) return args_error(args);

    description.options.encoding = series->options.encoding;
    series_set_options(series, description.options);
    if (description.labels) {
        db_untag(&edit);
        labels_release(series->labels);
        series->labels = labels_create(description.labels, description.label_count);
        db_retag(&edit);
    }
    db_commit(&edit, "ts.alter", 1);
    return reply_ok(reply);
}

/* Adding samples */

static bool is_star(struct slice word) { return word.size == 1 && word.data[0] == '*'; }

/* These return NULL or an error. */

static const char *parse_time(const struct db *db, struct slice word, int64_t *time) {
    if (is_star(word))
        *time = db_now_ms(db);
    else if (!sample_parse_time(word, time))
        return INVALID_TIME;
    return *time < 0 ? INVALID_TIME ", must be a nonnegative integer" : NULL;
}

static const char *parse_sample(const struct db *db, const struct slice words[2],
                                struct sample *sample) {
    if (!sample_parse_value(words[1], &sample->value)) return TSDB_ERROR("invalid value");
    return parse_time(db, words[0], &sample->time);
}

static const char *error_of(enum put_result result) {
    return result == PUT_TOO_OLD
               ? TSDB_ERROR("Timestamp is older than retention")
               : TSDB_ERROR("Error at upsert, update is not supported when DUPLICATE_POLICY is set "
                            "to BLOCK mode, or either current or new value is NaN and "
                            "DUPLICATE_POLICY is MAX/MIN/SUM");
}

enum addition { ADDED, IGNORED, REFUSED };

/* Ends the edit. Replies only if it does not add the sample: with the last time, or an error. */
static enum addition add_sample(struct edit *edit, struct sample sample,
                                enum duplicate_policy policy, const char *event,
                                const struct args *args, struct reply *reply) {
    struct series_body *series = edit->value->body;
    int64_t last_time = series->timeline.count ? series->timeline.last.time : -1;
    if (policy == DUPLICATE_LAST && series_would_ignore(series, sample) &&
        !link_feeding(linked_to_edit(edit))) {
        reply_int(reply, last_time);
        return IGNORED;
    }
    enum put_result result = series_put(series, sample, policy);
    /* Redis took it. Its defaults may differ, and its increments' times are not in its log. */
    if (UNLIKELY(result != PUT_DONE) && args_are_replayed(args)) {
        if (result == PUT_TOO_OLD) return reply_int(reply, last_time), IGNORED;
        result = series_put(series, sample, NO_DUPLICATE_POLICY);
    }
    if (UNLIKELY(result != PUT_DONE)) {
        reply_error(reply, "%s", error_of(result));
        return REFUSED;
    }
    if (series->links) links_pass_on_sample(edit, sample, last_time);
    db_commit(edit, event, 1);
    return ADDED;
}

static void reply_time(struct reply *reply, const struct db *db, struct slice word) {
    is_star(word) ? reply_int(reply, db_now_ms(db)) : reply_time_text(reply, word);
}

/* For a missing key, by the words that are left. A first sample is never refused. */
static NOT_INLINE bool create_for_sample(struct edit *edit, struct args *args) {
    struct series_description description = args_series_description(args, series_default_options());
    if (args_error(args)) return false;
    series_begin(edit, &description);
    series_add_default_rules(edit, &description);
    return true;
}

static enum status cmd_add(struct db *db, struct args *args, struct reply *reply) {
    struct slice key = args_next(args);
    const struct slice *words = args_many(args, 2);
    struct sample sample;
    const char *error = parse_sample(db, words, &sample);
    if (UNLIKELY(error)) return args_fail(args, "%s", error);

    struct edit edit;
    struct series *series = db_edit_series(db, key, &edit);
    if (UNLIKELY(!series)) return args_fail(args, NOT_A_SERIES);
    bool is_new = !series->body;
    if (UNLIKELY(is_new) && !create_for_sample(&edit, args)) return args_error(args);
    enum duplicate_policy usual = series->body->options.duplicate_policy;
    enum duplicate_policy policy =
        args_left(args) && !is_new ? args_duplicate_override(args, usual) : usual;
    if (args_error(args)) return args_error(args);

    enum addition addition = add_sample(&edit, sample, policy, "ts.add", args, reply);
    if (UNLIKELY(addition != ADDED)) return addition == REFUSED ? STATUS_FAILED : STATUS_OK;
    if (is_new || args_left(args) || is_star(words[0])) {
        DB_EFFECT(db, S("TS.ADD"), key, INT_SLICE(sample.time), words[1]);
        if (policy != usual) {
            db_effect_add(db, S("ON_DUPLICATE"));
            db_effect_add(db, slice_of(duplicate_policy_names[policy - 1]));
        }
    }
    reply_time(reply, db, words[0]);
    return STATUS_OK;
}

/* `words` are a key, a time and a value. Returns whether it added the sample. */
static bool add_one_of_many(struct db *db, const struct slice words[3], const struct args *args,
                            struct reply *reply) {
    struct sample sample;
    const char *error = parse_sample(db, words + 1, &sample);
    struct edit edit;
    struct series *series = error ? NULL : db_edit_series(db, words[0], &edit);
    if (!series || !series->body) {
        reply_error(reply, "%s", error ? error : NOT_A_SERIES);
        return false;
    }
    enum duplicate_policy policy = series->body->options.duplicate_policy;
    if (add_sample(&edit, sample, policy, "ts.add", args, reply) != ADDED) return false;
    reply_time(reply, db, words[1]);
    return true;
}

/* An error for one sample is an element of the reply, and does not fail the command. The effect is
 * stated last, since a key that turns out to have expired logs its own. */
static enum status cmd_madd(struct db *db, struct args *args, struct reply *reply) {
    if (args_left(args) % 3) return ERR_ARITY;
    VECTOR(const struct slice *) added = {0};
    reply_array(reply, args_left(args) / 3);
    while (args_left(args)) {
        const struct slice *words = args_many(args, 3);
        if (add_one_of_many(db, words, args, reply) && db_is_logging()) VECTOR_PUSH(&added, words);
    }
    if (added.count) DB_EFFECT(db, S("TS.MADD"));
    for (size_t i = 0; i < added.count; i++) {
        const struct slice *words = added.items[i];
        db_effect_add(db, words[0]);
        db_effect_add(db, is_star(words[1]) ? INT_SLICE(db_now_ms(db)) : words[1]);
        db_effect_add(db, words[2]);
    }
    VECTOR_FREE(&added);
    return STATUS_OK;
}

/* Counting */

static int64_t time_of_increment(const struct db *db, struct args *args) {
    size_t at = args_find_series_option(args, "TIMESTAMP");
    if (at && at + 1 < args->count && !is_star(args->words[at + 1])) {
        int64_t time = 0;
        const char *error = parse_time(db, args->words[at + 1], &time);
        size_t labels_at = error ? args_find_series_option(args, "LABELS") : 0;
        if (!error) return time;
        if (!labels_at || at < labels_at) args_fail(args, "%s", error);
    } else if (at + 1 == args->count && !args_find_series_option(args, "LABELS")) {
        args_fail(args, INVALID_TIME);
    }
    return db_now_ms(db);
}

static enum status increment(struct db *db, struct args *args, struct reply *reply, int sign) {
    struct slice key = args_next(args), amount_text = args_next(args);
    struct edit edit;
    struct series *series = db_edit_series(db, key, &edit);
    if (!series) return series_reject_type(args);
    double amount = 0;
    if (!number_parse_double(amount_text, &amount))
        return args_fail(args, TSDB_ERROR("invalid increase/decrease value"));

    struct sample last = series->body ? series->body->timeline.last : (struct sample){0};
    struct sample sample = {time_of_increment(db, args), last.value + sign * amount};
    /* Redis logs an increment without the time that it chose, so this series' may be later. */
    if (args_are_replayed(args)) sample.time = MAX(sample.time, last.time);
    if (sample.time < last.time)
        args_fail(args,
                  "TSDB: timestamp must be equal to or higher than the maximum existing timestamp");
    if (isnan(last.value)) args_fail(args, TSDB_ERROR("cannot increment/decrement NaN value"));
    if (args_error(args) || (!series->body && !create_for_sample(&edit, args)))
        return args_error(args);

    const char *event = sign > 0 ? "ts.incrby" : "ts.decrby";
    if (add_sample(&edit, sample, DUPLICATE_LAST, event, args, reply) != ADDED) return STATUS_OK;
    DB_EFFECT(db, sign > 0 ? S("TS.INCRBY") : S("TS.DECRBY"), key, amount_text, S("TIMESTAMP"),
              INT_SLICE(sample.time));
    return reply_int(reply, sample.time);
}

static enum status cmd_incrby(struct db *db, struct args *args, struct reply *reply) {
    return increment(db, args, reply, 1);
}

static enum status cmd_decrby(struct db *db, struct args *args, struct reply *reply) {
    return increment(db, args, reply, -1);
}

/* Deleting samples */

/* Whether each rule's bucket at a time still has all of its samples, to be computed afresh from. */
static bool can_revise(struct linked source, int64_t time) {
    for (size_t i = 0; i < series_rule_count(source.series); i++) {
        const struct rule *rule = &source.series->links->rules[i];
        if (bucket_time(bucket_at(rule->bucketing, time)) < series_horizon(source.series) &&
            link_is_live(source, rule))
            return false;
    }
    return true;
}

static enum status cmd_del(struct db *db, struct args *args, struct reply *reply) {
    struct slice key = args_next(args);
    struct time_span span = args_time_span(args);
    if (args_error(args)) return args_error(args);
    struct edit edit;
    struct series_body *series = series_to_edit(db, key, &edit, args);
    if (!series) return args_error(args);
    if (!can_revise(linked_to_edit(&edit), span.from))
        return args_fail(args, TSDB_ERROR("When a series has compactions, deleting samples or "
                                          "compaction buckets beyond the series retention period "
                                          "is not possible"));

    span.to = MIN(span.to, series->timeline.last.time);
    size_t deleted = series_delete(series, span);
    if (deleted) links_pass_on_deletion(&edit, span);
    db_commit(&edit, "ts.del", deleted);
    return reply_count(reply, deleted);
}

#define OPTIONS_SYNTAX                                                                             \
    "[RETENTION retentionPeriod] [ENCODING <COMPRESSED | UNCOMPRESSED>] [CHUNK_SIZE size] "        \
    "[DUPLICATE_POLICY policy] [IGNORE ignoreMaxTimediff ignoreMaxValDiff] "
#define LABELS_SYNTAX "[LABELS label value [label value ...]]"

// clang-format off
const struct command series_write_commands[] = {
    {"ts.create", cmd_create, .arity = -2, .flags = CMD_WRITE | CMD_DENY_OOM | CMD_FAST,
     .keys = {KEY_AT(1, USE_INSERT)}, .syntax = "key " OPTIONS_SYNTAX LABELS_SYNTAX,
     .summary = "Makes an empty time series."},
    {"ts.alter", cmd_alter, .arity = -2, .flags = CMD_WRITE | CMD_DENY_OOM,
     .keys = {KEY_AT(1, USE_UPDATE)},
     .syntax = "key [RETENTION retentionPeriod] [CHUNK_SIZE size] [DUPLICATE_POLICY policy] "
               "[IGNORE ignoreMaxTimediff ignoreMaxValDiff] [LABELS [label value ...]]",
     .summary = "Changes the options of a time series, or replaces its labels."},
    {"ts.add", cmd_add, .arity = -4, .flags = CMD_WRITE | CMD_DENY_OOM,
     .keys = {KEY_AT(1, USE_UPDATE)},
     .further_keys = plan_follow_links, .needs_token_with = default_rules_need_token,
     .syntax = "key timestamp value " OPTIONS_SYNTAX "[ON_DUPLICATE policy] " LABELS_SYNTAX,
     .summary = "Adds a sample to a time series, saying how to make it if it is missing."},
    {"ts.madd", cmd_madd, .arity = -4, .flags = CMD_WRITE | CMD_DENY_OOM,
     .keys = {KEYS_IN(1, -1, 3, USE_UPDATE)}, .further_keys = plan_follow_links,
     .syntax = "key timestamp value [key timestamp value ...]",
     .summary = "Adds samples to time series that exist."},
    {"ts.incrby", cmd_incrby, .arity = -3, .flags = CMD_WRITE | CMD_DENY_OOM,
     .keys = {KEY_AT(1, USE_UPDATE)},
     .further_keys = plan_follow_links, .needs_token_with = default_rules_need_token,
     .syntax = "key addend [TIMESTAMP timestamp] " OPTIONS_SYNTAX LABELS_SYNTAX,
     .summary = "Adds a sample that is greater than a time series' last by an amount."},
    {"ts.decrby", cmd_decrby, .arity = -3, .flags = CMD_WRITE | CMD_DENY_OOM,
     .keys = {KEY_AT(1, USE_UPDATE)},
     .further_keys = plan_follow_links, .needs_token_with = default_rules_need_token,
     .syntax = "key subtrahend [TIMESTAMP timestamp] " OPTIONS_SYNTAX LABELS_SYNTAX,
     .summary = "Adds a sample that is less than a time series' last by an amount."},
    {"ts.del", cmd_del, .arity = 4, .flags = CMD_WRITE,
     .keys = {KEY_AT(1, USE_REMOVE)}, .further_keys = plan_follow_links,
     .syntax = "key fromTimestamp toTimestamp",
     .summary = "Deletes the samples between two times, and counts them."},
    {0},
};
// clang-format on
