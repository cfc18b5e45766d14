/* The commands that make and delete compaction rules. */
#include "engine/request/plan.h"
#include "extensions/timeseries/links.h"

static const char *obstacle_to_rule(struct linked source, struct linked destination) {
    if (link_feeding(source)) return TSDB_ERROR("the source key already has a source rule");
    if (links_count_live_rules(destination))
        return TSDB_ERROR("the destination key already has a dst rule");
    if (link_feeding(destination)) return TSDB_ERROR("the destination key already has a src rule");
    if (links_count_live_rules(source) == MOST_RULES)
        return TSDB_ERROR("the source key has as many rules as a series may");
    return NULL;
}

static enum status cmd_createrule(struct db *db, struct args *args, struct reply *reply) {
    struct slice source_key = args_next(args), destination_key = args_next(args);
    if (!args_take(args, "AGGREGATION") || args_left(args) > 3) return ERR_ARITY;
    struct range_query rule = {0};
    args_aggregation(args, &rule);
    if (rule.aggregator_count > 1)
        args_fail(args, TSDB_ERROR("CREATERULE requires exactly one aggregation type"));
    if (args_more(args))
        rule.bucketing.alignment =
            args_int_in(args, 0, INT64_MAX, TSDB_ERROR("Couldn't parse alignTimestamp"));
    if (slice_equal(source_key, destination_key))
        args_fail(args, TSDB_ERROR("the source key and destination key should be different"));

    struct edit source, destination;
    if (args_error(args) || !series_to_edit(db, source_key, &source, args) ||
        !series_to_edit(db, destination_key, &destination, args))
        return args_error(args);
    const char *obstacle = obstacle_to_rule(linked_to_edit(&source), linked_to_edit(&destination));
    if (obstacle) return args_fail(args, "%s", obstacle);

    links_prune(&source);
    links_prune(&destination);
    links_connect(&source, &destination, rule.aggregators[0], rule.bucketing);
    db_commit(&source, "ts.createrule:src", 1);
    db_commit(&destination, "ts.createrule:dest", 1);
    return reply_ok(reply);
}

static enum status cmd_deleterule(struct db *db, struct args *args, struct reply *reply) {
    struct edit source, destination;
    struct series_body *series = series_to_edit(db, args_next(args), &source, args);
    if (!series) return args_error(args);
    struct slice destination_key = args_next(args);
    size_t index = series_find_rule(series, destination_key);
    if (index == series_rule_count(series) ||
        !link_is_live(linked_to_edit(&source), &series->links->rules[index]))
        return args_fail(args, TSDB_ERROR("compaction rule does not exist"));

    series_remove_rule(series, index);
    series_set_source(db_edit_series(db, destination_key, &destination)->body, (struct slice){0});
    db_commit(&source, "ts.deleterule:src", 1);
    db_commit(&destination, "ts.deleterule:dest", 1);
    return reply_ok(reply);
}

// clang-format off
const struct command series_rule_commands[] = {
    {"ts.createrule", cmd_createrule, .arity = -6, .flags = CMD_WRITE | CMD_DENY_OOM | CMD_FAST,
     .keys = {KEYS_IN(1, 2, 1, USE_READ_UPDATE)}, .further_keys = plan_follow_links,
     .syntax = "sourceKey destKey AGGREGATION aggregator bucketDuration [alignTimestamp]",
     .summary = "Has one time series keep an aggregate of each bucket of another's new samples."},
    {"ts.deleterule", cmd_deleterule, .arity = 3, .flags = CMD_WRITE | CMD_FAST,
     .keys = {KEYS_IN(1, 2, 1, USE_UPDATE)}, .syntax = "sourceKey destKey",
     .summary = "Deletes a compaction rule, and leaves the samples that it made."},
    {0},
};
// clang-format on
