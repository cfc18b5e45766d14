/* LATENCY: reports on slow events, and on how long each command takes. */
#include <inttypes.h>

#include "base/clock.h"
#include "engine/stats/latency.h"
#include "engine/stats/timings.h"

enum { GRAPH_COLUMNS = 80, GRAPH_ROWS = 4 };

static const struct latency_sample *latest_of(const struct latency_series *series) {
    return &series->samples[series->count - 1];
}

static void reply_latest(const struct latency_series *series, void *reply) {
    reply_array(reply, 4);
    reply_string(reply, series->event);
    reply_int(reply, latest_of(series)->unix_seconds);
    reply_int(reply, latest_of(series)->ms);
    reply_int(reply, series->worst_ms);
}

static enum status cmd_latest(struct db *db, struct args *args, struct reply *reply) {
    size_t mark = reply_mark(reply);
    return reply_array_at(reply, mark, latency_visit(NULL, reply_latest, reply));
}

static void reply_history(const struct latency_series *series, void *reply) {
    reply_array(reply, series->count);
    for (size_t i = 0; i < series->count; i++) {
        reply_array(reply, 2);
        reply_int(reply, series->samples[i].unix_seconds);
        reply_int(reply, series->samples[i].ms);
    }
}

static enum status cmd_history(struct db *db, struct args *args, struct reply *reply) {
    struct slice event = args_next(args);
    return latency_visit(&event, reply_history, reply) ? STATUS_OK : reply_array(reply, 0);
}

static enum status cmd_reset(struct db *db, struct args *args, struct reply *reply) {
    size_t count = args_more(args) ? 0 : latency_forget(NULL);
    while (args_more(args)) count += latency_forget(args_many(args, 1));
    return reply_count(reply, count);
}

/* Reports for people */

struct spread {
    int64_t low_ms, high_ms, mean_ms;
};

static struct spread spread_of(const struct latency_series *series) {
    int64_t low = INT64_MAX, high = 0, sum = 0;
    for (size_t i = 0; i < series->count; i++) {
        low = MIN(low, series->samples[i].ms);
        high = MAX(high, series->samples[i].ms);
        sum += series->samples[i].ms;
    }
    return (struct spread){low, high, sum / (int64_t)MAX(series->count, 1)};
}

static int64_t age_seconds(const struct latency_sample *sample) {
    return clock_unix_ms() / 1000 - sample->unix_seconds;
}

static void draw(const struct latency_series *series, void *text) {
    struct spread spread = spread_of(series);
    buffer_printf(text,
                  "%.*s - high %" PRId64 " ms, low %" PRId64 " ms (all time high %" PRId64 " ms)\n",
                  SLICE_ARGS(series->event), spread.high_ms, spread.low_ms, series->worst_ms);
    size_t first = series->count - MIN(series->count, GRAPH_COLUMNS);
    for (int row = GRAPH_ROWS - 1; row >= 0; row--) {
        for (size_t i = first; i < series->count; i++)
            buffer_append_byte(
                text, series->samples[i].ms * GRAPH_ROWS > spread.high_ms * row ? '#' : ' ');
        buffer_append_byte(text, '\n');
    }
    buffer_printf(text, "From %" PRId64 " to %" PRId64 " seconds ago.\n",
                  age_seconds(&series->samples[first]), age_seconds(latest_of(series)));
}

static enum status cmd_graph(struct db *db, struct args *args, struct reply *reply) {
    struct slice event = args_next(args);
    struct buffer text = {0};
    if (latency_visit(&event, draw, &text)) return reply_report(reply, &text);
    return reply_error(reply, "ERR No samples available for event '%.*s'", SLICE_ARGS(event));
}

static const struct {
    const char *event, *advice;
} remedies[] = {
    {"command", "SLOWLOG GET names the commands. Prefer SCAN and its kin to reading a whole "
                "keyspace or collection at once."},
    {"fast-command", "These commands do little work, so the process was probably kept from "
                     "running. Look for swapping and for busy CPUs."},
    {"expire-cycle", "A slice of expiry ran over. Look for swapping and for busy CPUs."},
};

static void diagnose(const struct latency_series *series, void *text) {
    buffer_printf(text,
                  "%.*s: %zu spike%s, averaging %" PRId64 " ms, the latest %" PRId64
                  " seconds ago. The worst ever took %" PRId64 " ms.\n",
                  SLICE_ARGS(series->event), series->count, series->count == 1 ? "" : "s",
                  spread_of(series).mean_ms, age_seconds(latest_of(series)), series->worst_ms);
    for (size_t i = 0; i < COUNT_OF(remedies); i++)
        if (slice_is(series->event, remedies[i].event))
            buffer_printf(text, "  %s\n", remedies[i].advice);
}

static enum status cmd_doctor(struct db *db, struct args *args, struct reply *reply) {
    struct buffer text = {0};
    if (!latency_visit(NULL, diagnose, &text))
        buffer_append(&text, latency_threshold_ms()
                                 ? S("No event has reached latency-monitor-threshold.\n")
                                 : S("The latency monitor is off. To turn it on, set "
                                     "latency-monitor-threshold to some milliseconds.\n"));
    return reply_report(reply, &text);
}

/* Histograms */

/* A cumulative histogram: for each power of two microseconds, how many calls took no longer. Powers
 * that add no calls are left out. */
static void reply_buckets(struct reply *reply, const struct histogram *histogram) {
    size_t mark = reply_mark(reply), pairs = 0;
    int64_t calls = 0;
    for (uint64_t bucket = 0, limit_us = 1; bucket < HISTOGRAM_BUCKETS; limit_us *= 2) {
        int64_t before = calls;
        while (bucket < HISTOGRAM_BUCKETS &&
               histogram_bucket_top(bucket) <= limit_us * (uint64_t)clock_ticks_per_us())
            calls += histogram->counts[bucket++];
        if (calls == before) continue;
        reply_count(reply, limit_us);
        reply_int(reply, calls);
        pairs++;
    }
    reply_map_at(reply, mark, pairs);
}

static enum status cmd_histogram(struct db *db, struct args *args, struct reply *reply) {
    bool wants_all = !args_more(args), named[MAX_COMMANDS] = {false};
    while (args_more(args)) {
        const struct known_command *command = registry_resolve_full(args_next(args));
        if (command) named[command->id] = true;
    }
    size_t mark = reply_mark(reply), count = 0;
    for (unsigned id = 0; id < registry_count(); id++) {
        const struct known_command *command = registry_at(id);
        if (!wants_all && !named[id] && !(command->parent && named[command->parent->id])) continue;
        struct histogram histogram;
        int64_t calls = timings_read(command, &histogram);
        if (!calls) continue;
        reply_text(reply, command->full_name);
        reply_map(reply, 2);
        reply_int_field(reply, "calls", calls);
        reply_text(reply, "histogram_usec"), reply_buckets(reply, &histogram);
        count++;
    }
    return reply_map_at(reply, mark, count);
}

enum { REPORT = CMD_ADMIN | CMD_NO_SCRIPT | CMD_ANY_STATE };

// clang-format off
static const struct command subcommands[] = {
    {"latest", cmd_latest, .arity = 2, .flags = REPORT,
     .summary = "Gives the latest and the worst delay of each kind of event."},
    {"history", cmd_history, .arity = 3, .flags = REPORT, .syntax = "event",
     .summary = "Lists the recent delays of one kind of event."},
    {"reset", cmd_reset, .arity = -2, .flags = REPORT, .syntax = "[event ...]",
     .summary = "Forgets the delays of some kinds of event, or of all."},
    {"graph", cmd_graph, .arity = 3, .flags = REPORT, .syntax = "event",
     .summary = "Draws the recent delays of one kind of event."},
    {"doctor", cmd_doctor, .arity = 2, .flags = REPORT,
     .summary = "Sums up the recorded delays in words, with advice."},
    {"histogram", cmd_histogram, .arity = -2, .flags = REPORT | CMD_NEEDS_TOKEN,
     .syntax = "[command ...]", .summary = "Counts each command's calls by how long they took."},
    {0},
};

const struct command latency_commands[] = {
    {"latency", .arity = -2, .subcommands = subcommands, .summary = "Reports on delays."},
    {0},
};
// clang-format on
