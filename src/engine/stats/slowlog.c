#include "engine/stats/slowlog.h"

#include <inttypes.h>

#include "base/clock.h"
#include "engine/registry/info.h"
#include "engine/registry/registry.h"
#include "engine/stats/command_log.h"
#include "engine/stats/latency.h"
#include "settings/settings.h"
#include "sync/mutex.h"

static _Atomic int64_t threshold_us = 10000, monitor_threshold_ms;
static _Atomic int64_t alarm_ticks = INT64_MAX; /* The lower of the two thresholds. */

struct totals {
    int64_t count, sum_us, max_us;
};

static struct mutex mutex = MUTEX(RANK_LEAF);
static struct totals overall, by_command[MAX_COMMANDS];

static void add_to(struct totals *totals, int64_t us) {
    *totals = (struct totals){totals->count + 1, totals->sum_us + us, MAX(totals->max_us, us)};
}

bool slowlog_is_slow(int64_t ticks) { return ticks >= alarm_ticks; }

void slowlog_note(const struct request *request, int64_t ticks, const char *address,
                  const char *name) {
    unsigned flags = request->command->row.flags;
    latency_note(flags & CMD_FAST ? "fast-command" : "command", ticks);
    int64_t us = ticks / clock_ticks_per_us();
    if (threshold_us < 0 || us < threshold_us ||
        !command_log_add(SLOW_COMMANDS, request, us, address, name))
        return;
    mutex_lock(&mutex);
    add_to(&overall, us);
    add_to(&by_command[request->command->id], us);
    mutex_unlock(&mutex);
}

/* INFO and settings */

static struct totals read_totals(const struct totals *shared) {
    mutex_lock(&mutex);
    struct totals totals = *shared;
    mutex_unlock(&mutex);
    return totals;
}

void slowlog_describe(const struct known_command *command, struct buffer *line) {
    struct totals totals = read_totals(&by_command[command->id]);
    if (!totals.count) return;
    buffer_printf(line,
                  ",slowlog_count=%" PRId64 ",slowlog_time_ms_sum=%.2f,slowlog_time_ms_max=%.2f",
                  totals.count, (double)totals.sum_us / 1000, (double)totals.max_us / 1000);
}

static void write_info(struct info *info) {
    struct totals totals = read_totals(&overall);
    info_int(info, "slowlog_commands_count", totals.count);
    info_line(info, "slowlog_commands_time_ms_max:%.2f", (double)totals.max_us / 1000);
    info_line(info, "slowlog_commands_time_ms_sum:%.2f", (double)totals.sum_us / 1000);
}

static void reset_info(void) {
    mutex_lock(&mutex);
    overall = (struct totals){0};
    memset(by_command, 0, sizeof by_command);
    mutex_unlock(&mutex);
}

const struct info_part slowlog_info[] = {{INFO_STATS, write_info, reset_info}, {0}};

static int64_t ticks_of(int64_t time, int64_t unit_us) {
    int64_t ticks;
    return __builtin_mul_overflow(time, unit_us * clock_ticks_per_us(), &ticks) ? INT64_MAX : ticks;
}

void slowlog_set_alarm(void) {
    int64_t for_log = threshold_us < 0 ? INT64_MAX : ticks_of(threshold_us, 1);
    int64_t for_monitor = monitor_threshold_ms ? ticks_of(monitor_threshold_ms, 1000) : INT64_MAX;
    latency_set_threshold(monitor_threshold_ms);
    alarm_ticks = MIN(for_log, for_monitor);
}

static const char *apply_settings(void) {
    slowlog_set_alarm();
    return NULL;
}

// clang-format off
const struct setting slowlog_settings[] = {
    {"slowlog-log-slower-than", SETTING_INT, &threshold_us, -1, INT64_MAX, .apply = apply_settings,
     .alias = "commandlog-execution-slower-than",
     .summary = "Microseconds from which a command enters the slow log. -1 turns the log off."},
    {"latency-monitor-threshold", SETTING_INT, &monitor_threshold_ms, 0, INT64_MAX,
     .apply = apply_settings,
     .summary = "Milliseconds from which LATENCY records an event. 0 records none."},
    {0},
};
// clang-format on
