/* CLUSTER SLOT-STATS. */
#include <stdlib.h>

#include "cluster/commands/errands.h"
#include "cluster/view/view.h"
#include "engine/stats/slot_stats.h"
#include "store/databases.h"

enum { USUAL_LIMIT = 16, MOST_MEASURED_KEYS = 256 * 1024 };

static const char *const metric_names[] = {[SLOT_KEYS] = "key-count",
                                           [SLOT_MEMORY] = "memory-bytes",
                                           [SLOT_CPU_US] = "cpu-usec",
                                           [SLOT_BYTES_IN] = "network-bytes-in",
                                           [SLOT_BYTES_OUT] = "network-bytes-out",
                                           NULL};

struct query {
    struct db *db;
    struct slot_set slots;
    size_t samples; /* Of each slot's keys, for its memory. */
    int metric;     /* To order by, or -1. */
    bool ascends;
    size_t limit;
};

struct weighed_slot {
    unsigned slot;
    int64_t weight;
};

static int64_t measure(const struct query *query, unsigned slot, enum slot_metric metric) {
    if (metric == SLOT_KEYS) return (int64_t)db_slot_key_count(query->db, ALL_DATABASES, slot);
    return metric == SLOT_MEMORY ? (int64_t)db_slot_memory(query->db, slot, query->samples)
                                 : slot_stats_read(slot, metric);
}

static void reply_slot(struct reply *reply, const struct query *query, unsigned slot) {
    reply_array(reply, 2);
    reply_int(reply, slot);
    size_t mark = reply_mark(reply), count = 0;
    for (enum slot_metric metric = 0; metric < SLOT_METRICS; metric++) {
        if (!slot_metric_is_enabled(metric)) continue;
        reply_text(reply, metric_names[metric]);
        reply_int(reply, measure(query, slot, metric));
        count++;
    }
    reply_map_at(reply, mark, count);
}

static int lightest_first(const void *a, const void *b) {
    const struct weighed_slot *first = a, *second = b;
    return first->weight != second->weight ? (first->weight > second->weight ? 1 : -1)
                                           : (int)first->slot - (int)second->slot;
}

static enum status reply_slots(struct reply *reply, struct query *query) {
    VECTOR(struct weighed_slot) ranking = {0};
    query->samples = MOST_MEASURED_KEYS / MAX(slot_set_count(&query->slots), 1);
    EACH_SLOT_IN (slot, &query->slots) {
        int64_t weight =
            query->metric < 0 ? 0 : measure(query, slot, (enum slot_metric)query->metric);
        VECTOR_PUSH(&ranking, (struct weighed_slot){slot, query->ascends ? weight : -weight});
    }
    if (ranking.count) qsort(ranking.items, ranking.count, sizeof *ranking.items, lightest_first);
    size_t shown = MIN(ranking.count, query->limit);
    reply_array(reply, shown);
    for (size_t i = 0; i < shown; i++) reply_slot(reply, query, ranking.items[i].slot);
    VECTOR_FREE(&ranking);
    return STATUS_OK;
}

static void args_range(struct args *args, struct query *query) {
    unsigned first = args_slot(args), last = args_slot(args);
    if (first > last)
        args_fail(args, "ERR Start slot number %u is greater than end slot number %u", first, last);
    struct slot_set wanted = {0};
    slot_set_add_range(&wanted, (struct slot_range){first, last});
    slot_set_keep_only(&query->slots, &wanted);
}

static void args_order(struct args *args, struct query *query) {
    query->metric = args_pick(args, metric_names);
    query->limit = USUAL_LIMIT;
    if (query->metric < 0 || !slot_metric_is_enabled((enum slot_metric)query->metric))
        args_fail(args, "ERR Unrecognized sort metric for ORDERBY.");
    for (int limits = 0, directions = 0; args_more(args);) {
        int direction = ARGS_PICK(args, "DESC", "ASC");
        if (direction >= 0)
            query->ascends = direction, directions++;
        else if (args_take_with(args, "LIMIT", 1))
            query->limit = (size_t)args_int_in(
                args, 1, SLOT_COUNT,
                "ERR Limit has to lie in between 1 and 16384 (maximum number of slots)."),
            limits++;
        else
            args_reject(args, ERR_SYNTAX);
        if (limits > 1 || directions > 1)
            args_fail(args, "ERR Multiple filters of the same type are disallowed.");
    }
}

static enum status cmd_slot_stats(struct db *db, struct args *args, struct reply *reply) {
    if (!keys_have_slots) return reply_no_cluster(args, reply);
    struct query query = {db, my_group(view_now())->slots, .metric = -1, .limit = SLOT_COUNT};
    if (args_left(args) == 3 && args_take(args, "SLOTSRANGE"))
        args_range(args, &query);
    else if (args_take(args, "ORDERBY"))
        args_order(args, &query);
    else
        return ERR_SUBCOMMAND;
    return args_error(args) ? args_error(args) : reply_slots(reply, &query);
}

// clang-format off
const struct command cluster_slot_stats_commands[] = {
    {"slot-stats", cmd_slot_stats, .parent = "cluster", .arity = -4,
     .flags = CMD_ANY_STATE | CMD_NEEDS_TOKEN,
     .syntax = "<SLOTSRANGE start-slot end-slot | ORDERBY metric [LIMIT limit] [ASC | DESC]>",
     .summary = "Tells how many keys this node's slots have, and what they cost."},
    {0},
};
// clang-format on
