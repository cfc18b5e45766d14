#include "engine/stats/statistics.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/log.h"
#include "engine/stats/rate.h"
#include "engine/stats/slowlog.h"
#include "engine/stats/timings.h"
#include "structures/tables/map.h"
#include "sync/mutex.h"

enum { ERROR_CODE_LIMIT = 128, ERROR_CODE_SIZE = 32 };

static struct counter counters[ENGINE_COUNTERS];

void statistics_add(enum engine_counter counter, int64_t amount) {
    counter_add(&counters[counter], amount);
}

/* Commands */

enum figure { CALLS, TICKS, REJECTIONS, FAILURES, FIGURE_COUNT };

static _Atomic int64_t figures[THREAD_SLOTS][MAX_COMMANDS][FIGURE_COUNT];
static int64_t figures_at_reset[MAX_COMMANDS][FIGURE_COUNT];
static struct counter all_calls;

static void add_figure(const struct known_command *command, enum figure figure, int64_t amount) {
    tally_add(&figures[thread_slot][command->id][figure], amount);
}

static int64_t read_figure(unsigned id, enum figure figure) {
    int64_t sum = -figures_at_reset[id][figure];
    for (unsigned slot = 0; slot < THREAD_SLOTS; slot++) sum += figures[slot][id][figure];
    return sum;
}

void statistics_count_call(const struct known_command *command, int64_t ticks) {
    add_figure(command, CALLS, 1);
    add_figure(command, TICKS, ticks);
    timings_count(command, ticks);
    counter_add(&all_calls, 1);
}

int64_t statistics_calls(void) { return counter_read(&all_calls); }

/* Few threads run commands, so the others' figures are skipped. */
int64_t statistics_command_ticks(void) {
    int64_t sum = 0;
    for (unsigned id = 0; id < registry_count(); id++) sum -= figures_at_reset[id][TICKS];
    for (unsigned slot = 0; slot < THREAD_SLOTS; slot++)
        for (unsigned id = 0; all_calls.cells[slot].value && id < registry_count(); id++)
            sum += figures[slot][id][TICKS];
    return sum;
}

static void write_commands(struct info *info) {
    struct buffer slow_calls = {0};
    for (unsigned id = 0; id < registry_count(); id++) {
        int64_t calls = read_figure(id, CALLS), rejections = read_figure(id, REJECTIONS);
        if (calls == 0 && rejections == 0) continue;
        double us = (double)read_figure(id, TICKS) / (double)clock_ticks_per_us();
        slow_calls.size = 0;
        slowlog_describe(registry_at(id), &slow_calls);
        info_line(info,
                  "cmdstat_%s:calls=%" PRId64 ",usec=%.0f,usec_per_call=%.2f,"
                  "rejected_calls=%" PRId64 ",failed_calls=%" PRId64 "%s",
                  registry_at(id)->full_name, calls, us, calls ? us / (double)calls : 0, rejections,
                  read_figure(id, FAILURES), buffer_text(&slow_calls));
    }
    buffer_free(&slow_calls);
}

static void reset_commands(void) {
    for (unsigned id = 0; id < registry_count(); id++)
        for (enum figure figure = 0; figure < FIGURE_COUNT; figure++)
            figures_at_reset[id][figure] += read_figure(id, figure);
}

/* Errors */

static struct mutex errors_mutex = MUTEX(RANK_LEAF);
static struct map errors_by_code; /* Of int64_t. */
static bool has_too_many_codes;
static struct counter all_errors;

/* The first word, if it is short and harmless in an INFO line. Scripts can choose it. */
static struct slice error_code(struct slice line) {
    struct slice code = slice_split(&line, ' ');
    bool is_plain = line.size > 0 && code.size <= ERROR_CODE_SIZE;
    for (size_t i = 0; is_plain && i < code.size; i++)
        is_plain = code.data[i] > ' ' && !strchr(":#,=", code.data[i]);
    return is_plain ? code : S("ERR");
}

static void give_up_on_codes(void) {
    struct buffer codes = {0};
    struct table_walk walk = {0};
    for (const int64_t *count; (count = map_next(&errors_by_code, &walk));)
        buffer_printf(&codes, " %.*s", SLICE_ARGS(map_key(count)));
    log_write(LOG_WARNING,
              "Errorstats stopped adding new errors: there are over %d codes, which a script may "
              "be making up. CONFIG RESETSTAT starts it again.",
              ERROR_CODE_LIMIT);
    log_write(LOG_WARNING, "Current errors code list:%s", log_user_data(buffer_slice(&codes)).text);
    buffer_free(&codes);
    map_clear(&errors_by_code, NULL);
    has_too_many_codes = true;
}

void statistics_count_error(const struct reply *reply, size_t mark) {
    struct slice code = error_code(slice_skip(buffer_slice(&reply->bytes), mark + 1));
    counter_add(&all_errors, 1);
    mutex_lock(&errors_mutex);
    int64_t *count = map_get(&errors_by_code, code);
    if (!count && map_count(&errors_by_code) == ERROR_CODE_LIMIT) give_up_on_codes();
    if (!count && !has_too_many_codes) count = map_add(&errors_by_code, code, sizeof *count);
    if (count) ++*count;
    mutex_unlock(&errors_mutex);
}

void statistics_count_failure(const struct known_command *command, const struct reply *reply,
                              size_t mark) {
    add_figure(command, FAILURES, 1);
    statistics_count_error(reply, mark);
}

void statistics_count_relayed_failure(const struct known_command *command) {
    add_figure(command, FAILURES, 1);
}

void statistics_count_rejection(const struct known_command *command_or_null,
                                const struct reply *reply, size_t mark) {
    if (command_or_null) add_figure(command_or_null, REJECTIONS, 1);
    statistics_count_error(reply, mark);
}

static void write_errors(struct info *info) {
    mutex_lock(&errors_mutex);
    struct table_walk walk = {0};
    for (const int64_t *count; (count = map_next(&errors_by_code, &walk));)
        info_line(info, "errorstat_%.*s:count=%" PRId64, SLICE_ARGS(map_key(count)), *count);
    if (has_too_many_codes) info_line(info, "errorstat_ERRORSTATS_DISABLED:count=1");
    mutex_unlock(&errors_mutex);
}

static void reset_errors(void) {
    mutex_lock(&errors_mutex);
    map_clear(&errors_by_code, NULL);
    has_too_many_codes = false;
    mutex_unlock(&errors_mutex);
}

/* Totals and rates */

static struct rate call_rate;
static struct {
    const char *name;
    enum engine_counter counter;
    struct rate rate;
} byte_rates[] = {
    {"input", ENGINE_BYTES_IN},
    {"output", ENGINE_BYTES_OUT},
    {"input_repl", ENGINE_REPLICATION_BYTES_IN},
    {"output_repl", ENGINE_REPLICATION_BYTES_OUT},
};

static int64_t total_of(enum engine_counter counter) { return counter_read(&counters[counter]); }

void statistics_sample_rates(void) {
    rate_sample(&call_rate, statistics_calls());
    for (size_t i = 0; i < COUNT_OF(byte_rates); i++)
        rate_sample(&byte_rates[i].rate, total_of(byte_rates[i].counter));
}

static const struct {
    const char *name;
    struct counter *counter;
} totals[] = {
    {"total_connections_received", &counters[ENGINE_CONNECTIONS]},
    {"total_commands_processed", &all_calls},
    {"total_net_input_bytes", &counters[ENGINE_BYTES_IN]},
    {"total_net_output_bytes", &counters[ENGINE_BYTES_OUT]},
    {"total_reads_processed", &counters[ENGINE_READS]},
    {"total_writes_processed", &counters[ENGINE_WRITES]},
    {"total_error_replies", &all_errors},
    {"rejected_connections", &counters[ENGINE_REJECTED_CONNECTIONS]},
    {"client_query_buffer_limit_disconnections", &counters[ENGINE_INPUT_LIMIT_DISCONNECTIONS]},
    {"client_output_buffer_limit_disconnections", &counters[ENGINE_OUTPUT_LIMIT_DISCONNECTIONS]},
    {"script_runs", &counters[ENGINE_SCRIPT_RUNS]},
    {"script_runs_with_token", &counters[ENGINE_SCRIPT_RUNS_WITH_TOKEN]},
    {"script_restarts", &counters[ENGINE_SCRIPT_RESTARTS]},
    {"script_undos", &counters[ENGINE_SCRIPT_UNDOS]},
    {"moved_connections", &counters[ENGINE_MOVED_CONNECTIONS]},
    {"relieved_workers", &counters[ENGINE_RELIEVED_WORKERS]},
    {"replica_parallel_writes", &counters[ENGINE_PARALLEL_WRITES]},
    {"total_net_repl_input_bytes", &counters[ENGINE_REPLICATION_BYTES_IN]},
    {"total_net_repl_output_bytes", &counters[ENGINE_REPLICATION_BYTES_OUT]},
    {"unexpected_error_replies", &counters[ENGINE_REPLAY_ERRORS]},
    {"dump_payload_sanitizations", &counters[ENGINE_CHECKED_PAYLOADS]},
    {"total_client_processing_events", &counters[ENGINE_PIPELINES]},
    {"avg_pipeline_length_cnt", &counters[ENGINE_PIPELINES]},
    {"avg_pipeline_length_sum", &counters[ENGINE_PIPELINED_COMMANDS]},
    {"io_threaded_total_prefetch_batches", &counters[ENGINE_PREFETCHES]},
    {"io_threaded_total_prefetch_entries", &counters[ENGINE_PIPELINED_COMMANDS]},
    {"reply_buffer_expands", &counters[ENGINE_REPLY_GROWTHS]},
    {"reply_buffer_shrinks", &counters[ENGINE_REPLY_SHRINKS]},
};

static void write_totals(struct info *info) {
    for (size_t i = 0; i < COUNT_OF(totals); i++)
        info_int(info, totals[i].name, counter_read(totals[i].counter));
    info_int(info, "instantaneous_ops_per_sec", call_rate.per_second);
    for (size_t i = 0; i < COUNT_OF(byte_rates); i++)
        info_line(info, "instantaneous_%s_kbps:%.2f", byte_rates[i].name,
                  (double)byte_rates[i].rate.per_second / 1024);
    int64_t pipelines = total_of(ENGINE_PIPELINES);
    info_line(info, "avg_pipeline_length:%.2f",
              (double)total_of(ENGINE_PIPELINED_COMMANDS) / (double)MAX(pipelines, 1));
}

static void reset_totals(void) {
    for (size_t i = 0; i < COUNT_OF(totals); i++) counter_reset(totals[i].counter);
}

const struct info_part statistics_info[] = {
    {INFO_STATS, write_totals, reset_totals},
    {INFO_COMMANDSTATS, write_commands, reset_commands},
    {INFO_ERRORSTATS, write_errors, reset_errors},
    {0},
};
