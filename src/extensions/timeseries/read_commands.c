/* The commands that read one time series. */
#include "engine/request/plan.h"
#include "extensions/timeseries/links.h"
#include "extensions/timeseries/query/answers.h"
#include "extensions/timeseries/reading.h"
#include "extensions/timeseries/value/defaults.h"

static struct linked take_series(struct db *db, struct args *args) {
    struct slice key = args_next(args);
    return (struct linked){db, key, series_to_read(db, key, args)};
}

static enum status cmd_get(struct db *db, struct args *args, struct reply *reply) {
    if (args_left(args) > 2) return ERR_ARITY;
    struct linked series = take_series(db, args);
    bool wants_latest = args_take(args, "LATEST");
    if (args_left(args)) args_fail(args, TSDB_ERROR("wrong 3rd argument"));
    if (args_error(args)) return args_error(args);
    struct range_source source = links_range_source(series, wants_latest);
    const struct sample *last = last_of(&source);
    return last ? reply_sample_row(reply, last, 1) : reply_array(reply, 0);
}

static enum status answer_range(struct linked series, const struct range_query *query,
                                struct args *args, struct reply *reply) {
    struct range_source source = links_range_source(series, query->wants_latest);
    if (!range_is_affordable(query, &source, 1)) return refuse_filling(args);
    sample_vector rows = range_answer(query, &source);
    size_t width = range_row_width(query);
    reply_sample_rows(reply, rows.items, rows.count / width, width);
    VECTOR_FREE(&rows);
    return STATUS_OK;
}

static enum status range(struct db *db, struct args *args, struct reply *reply, bool is_backward) {
    struct linked series = take_series(db, args);
    if (!series.series) return args_error(args);
    struct range_parser parser = range_parser_start(args, is_backward);
    while (args_more(args)) range_parser_take(&parser, args);
    struct range_query query = range_parser_finish(&parser, args);
    enum status status = args_error(args);
    if (!status) status = answer_range(series, &query, args, reply);
    range_query_free(&query);
    return status;
}

static enum status cmd_range(struct db *db, struct args *args, struct reply *reply) {
    return range(db, args, reply, false);
}

static enum status cmd_revrange(struct db *db, struct args *args, struct reply *reply) {
    return range(db, args, reply, true);
}

/* TS.INFO */

static struct reply *field(struct reply *reply, const char *name) {
    reply_simple(reply, name);
    return reply;
}

static int64_t first_time(const struct series_body *series) {
    struct sample_batch batch;
    struct time_span span = series_retained(series).span;
    return timeline_read(&series->timeline, &span, false, &batch) ? batch.samples[0].time : 0;
}

static void reply_rules(struct reply *reply, struct linked source) {
    (reply->resp3 ? reply_map : reply_array)(reply, links_count_live_rules(source));
    for (size_t i = 0; i < series_rule_count(source.series); i++) {
        const struct rule *rule = &source.series->links->rules[i];
        if (!link_is_live(source, rule)) continue;
        if (!reply->resp3) reply_array(reply, 4);
        reply_string(reply, rule->destination);
        if (reply->resp3) reply_array(reply, 3);
        reply_int(reply, rule->bucketing.duration);
        reply_simple(reply, aggregator_upper_name(rule->aggregator));
        reply_int(reply, rule->bucketing.alignment);
    }
}

static void reply_chunk(struct reply *reply, const struct sample_batch *batch) {
    size_t count = batch->count;
    reply_map(reply, 5);
    reply_int(field(reply, "startTimestamp"), count ? batch->samples[0].time : 0);
    reply_int(field(reply, "endTimestamp"), count ? batch->samples[count - 1].time : 0);
    reply_count(field(reply, "samples"), count);
    reply_count(field(reply, "size"), batch->chunk_bytes);
    reply_double(field(reply, "bytesPerSample"),
                 (double)batch->chunk_bytes / (double)MAX(count, 1));
}

/* A series without samples counts as having one chunk, which is empty. */
static void reply_chunks(struct reply *reply, const struct series_body *series) {
    reply_array(reply, timeline_chunk_count(&series->timeline));
    struct sample_batch batch = {0};
    if (series->timeline.count == 0) reply_chunk(reply, &batch);
    for (struct time_span span = series_retained(series).span;
         timeline_read(&series->timeline, &span, false, &batch);)
        reply_chunk(reply, &batch);
}

static enum status cmd_info(struct db *db, struct args *args, struct reply *reply) {
    if (args_left(args) > 2) return ERR_ARITY;
    struct linked linked = take_series(db, args);
    const struct series_body *series = linked.series;
    if (!series) return args_error(args);
    const struct series_options *options = &series->options;
    bool shows_chunks = args_take(args, "DEBUG");

    reply_map(reply, shows_chunks ? 16 : 14);
    reply_count(field(reply, "totalSamples"), series_sample_count(series));
    reply_count(field(reply, "memoryUsage"), series_memory(series));
    reply_int(field(reply, "firstTimestamp"), first_time(series));
    reply_int(field(reply, "lastTimestamp"), series->timeline.last.time);
    reply_int(field(reply, "retentionTime"), options->retention);
    reply_count(field(reply, "chunkCount"), timeline_chunk_count(&series->timeline));
    reply_count(field(reply, "chunkSize"), options->chunk_size);
    reply_simple(field(reply, "chunkType"), series_encoding_names[options->encoding - 1]);
    reply_simple(field(reply, "duplicatePolicy"),
                 duplicate_policy_names[options->duplicate_policy - 1]);
    reply_labels(field(reply, "labels"), series->labels);
    reply_string_or_null(field(reply, "sourceKey"),
                         link_feeding(linked) ? series_source(series) : (struct slice){0});
    reply_rules(field(reply, "rules"), linked);
    reply_int(field(reply, "ignoreMaxTimeDiff"), options->ignored_time);
    reply_double(field(reply, "ignoreMaxValDiff"), options->ignored_difference);
    if (!shows_chunks) return STATUS_OK;
    reply_string(field(reply, "keySelfName"), linked.key);
    reply_chunks(field(reply, "Chunks"), series);
    return STATUS_OK;
}

// clang-format off
const struct command series_read_commands[] = {
    {"ts.get", cmd_get, .arity = -2, .flags = CMD_READONLY | CMD_FAST,
     .keys = {KEY_AT(1, USE_READ)}, .further_keys = plan_follow_links, .syntax = "key [LATEST]",
     .summary = "Gets the last sample of a time series."},
    {"ts.range", cmd_range, .arity = -4, .flags = CMD_READONLY,
     .keys = {KEY_AT(1, USE_READ)}, .further_keys = plan_follow_links,
     .syntax = "key " SPAN_SYNTAX BUCKETS_SYNTAX,
     .summary = "Gets the samples between two times, or aggregates of them, oldest first."},
    {"ts.revrange", cmd_revrange, .arity = -4, .flags = CMD_READONLY,
     .keys = {KEY_AT(1, USE_READ)}, .further_keys = plan_follow_links,
     .syntax = "key " SPAN_SYNTAX BUCKETS_SYNTAX,
     .summary = "Gets the samples between two times, or aggregates of them, newest first."},
    {"ts.info", cmd_info, .arity = -2, .flags = CMD_READONLY | CMD_FAST,
     .keys = {KEY_AT(1, USE_READ)}, .further_keys = plan_follow_links, .syntax = "key [DEBUG]",
     .summary = "Describes a time series."},
    {0},
};
// clang-format on
