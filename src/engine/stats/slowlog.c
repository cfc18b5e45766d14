#include "engine/stats/slowlog.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/link.h"
#include "engine/registry/info.h"
#include "engine/request/redaction.h"
#include "engine/stats/latency.h"
#include "settings/settings.h"
#include "sync/mutex.h"

enum { DEFAULT_COUNT = 10 };

static _Atomic int64_t threshold_us = 10000, max_records = 128, max_words = 32, max_word_size = 128;
static _Atomic int64_t monitor_threshold_ms;
static _Atomic int64_t alarm_ticks = INT64_MAX; /* The lower of the two thresholds. */

struct record {
    struct link link;
    int64_t id, unix_seconds, us;
    struct reply details; /* The words, the client's address and its name, ready to be sent. */
};

struct totals {
    int64_t count, sum_us, max_us;
};

static struct mutex mutex = MUTEX(RANK_LEAF);
static struct link records = LINK_LIST(records); /* Oldest first. */
static int64_t record_count, next_id;
static struct totals overall, by_command[MAX_COMMANDS];

static void keep_newest(int64_t count) {
    ASSERT(mutex_is_held(&mutex));
    for (; record_count > count; record_count--) {
        struct record *record = CONTAINER_OF(link_pop(&records), struct record, link);
        buffer_free(&record->details.bytes);
        memory_free(record);
    }
}

/* Recording */

static void write_words(struct reply *reply, const struct slice *words, size_t count) {
    size_t shown = MIN(count, (size_t)max_words);
    struct buffer text = {0};
    reply_array(reply, shown);
    for (size_t i = 0; i < shown; i++) {
        struct slice head = slice_head(words[i], (size_t)max_word_size);
        text.size = 0;
        if (i + 1 == shown && shown < count) {
            buffer_printf(&text, "... (%zu more arguments)", count - i);
        } else {
            buffer_append(&text, head);
            if (head.size < words[i].size)
                buffer_printf(&text, "... (%zu more bytes)", words[i].size - head.size);
        }
        reply_string(reply, buffer_slice(&text));
    }
    buffer_free(&text);
}

static struct record *record_create(const struct request *request, const char *address,
                                    const char *name) {
    struct record *record = NEW(struct record, .unix_seconds = clock_unix_ms() / 1000);
    struct slice *redacted = redaction_of(request);
    write_words(&record->details, redacted ? redacted : request->words, request->count);
    memory_free(redacted);
    reply_text(&record->details, address);
    reply_text(&record->details, name);
    return record;
}

static void add_to(struct totals *totals, int64_t us) {
    *totals = (struct totals){totals->count + 1, totals->sum_us + us, MAX(totals->max_us, us)};
}

bool slowlog_is_slow(int64_t ticks) { return ticks >= alarm_ticks; }

void slowlog_note(const struct request *request, int64_t ticks, const char *address,
                  const char *name) {
    unsigned flags = request->command->row.flags;
    latency_note(flags & CMD_FAST ? "fast-command" : "command", ticks);
    int64_t us = ticks / clock_ticks_per_us();
    if (threshold_us < 0 || us < threshold_us || flags & CMD_SKIP_SLOWLOG || !max_records) return;
    struct record *record = record_create(request, address, name);
    record->us = us;
    mutex_lock(&mutex);
    record->id = next_id++;
    link_append(&records, &record->link);
    record_count++;
    keep_newest(max_records);
    add_to(&overall, us);
    add_to(&by_command[request->command->id], us);
    mutex_unlock(&mutex);
}

/* Commands */

static enum status cmd_get(struct db *db, struct args *args, struct reply *reply) {
    if (args_left(args) > 1) return ERR_SUBCOMMAND;
    const char *message = "ERR count should be greater than or equal to -1";
    int64_t count = args_more(args) ? args_int_in(args, -1, INT64_MAX, message) : DEFAULT_COUNT;
    if (args_error(args)) return args_error(args);

    mutex_lock(&mutex);
    if (count < 0 || count > record_count) count = record_count;
    reply_array(reply, (size_t)count);
    for (struct link *at = records.previous; count-- > 0; at = at->previous) {
        const struct record *record = CONTAINER_OF(at, struct record, link);
        reply_array(reply, 6);
        reply_int(reply, record->id);
        reply_int(reply, record->unix_seconds);
        reply_int(reply, record->us);
        buffer_append(&reply->bytes, buffer_slice(&record->details.bytes));
    }
    mutex_unlock(&mutex);
    return STATUS_OK;
}

static enum status cmd_len(struct db *db, struct args *args, struct reply *reply) {
    mutex_lock(&mutex);
    reply_int(reply, record_count);
    mutex_unlock(&mutex);
    return STATUS_OK;
}

static void trim(int64_t count) {
    mutex_lock(&mutex);
    keep_newest(count);
    mutex_unlock(&mutex);
}

static enum status cmd_reset(struct db *db, struct args *args, struct reply *reply) {
    trim(0);
    return reply_ok(reply);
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
    trim(max_records);
    return NULL;
}

// clang-format off
const struct setting slowlog_settings[] = {
    {"slowlog-log-slower-than", SETTING_INT, &threshold_us, -1, INT64_MAX, .apply = apply_settings,
     .summary = "Microseconds from which a command enters the slow log. -1 turns the log off."},
    {"slowlog-max-len", SETTING_INT, &max_records, 0, INT64_MAX, .apply = apply_settings,
     .summary = "How many commands the slow log keeps."},
    {"slowlog-entry-max-argc", SETTING_INT, &max_words, 2, INT32_MAX,
     .summary = "How many words of a command the slow log keeps."},
    {"slowlog-entry-max-string-len", SETTING_BYTES, &max_word_size, 1, INT64_MAX,
     .summary = "How many bytes of each word the slow log keeps."},
    {"latency-monitor-threshold", SETTING_INT, &monitor_threshold_ms, 0, INT64_MAX,
     .apply = apply_settings,
     .summary = "Milliseconds from which LATENCY records an event. 0 records none."},
    {0},
};

static const struct command subcommands[] = {
    {"get", cmd_get, .arity = -2, .flags = CMD_ADMIN | CMD_ANY_STATE, .syntax = "[count]",
     .summary = "Lists slow commands, newest first: ten of them, or all for a count of -1."},
    {"len", cmd_len, .arity = 2, .flags = CMD_ADMIN | CMD_ANY_STATE,
     .summary = "Counts the commands in the slow log."},
    {"reset", cmd_reset, .arity = 2, .flags = CMD_ADMIN | CMD_ANY_STATE,
     .summary = "Empties the slow log."},
    {0},
};

const struct command slowlog_commands[] = {
    {"slowlog", .arity = -2, .subcommands = subcommands,
     .summary = "Shows the latest commands that ran for too long."},
    {0},
};
// clang-format on
