#include "engine/stats/command_log.h"

#include "base/clock.h"
#include "base/link.h"
#include "engine/registry/registry.h"
#include "engine/request/redaction.h"
#include "settings/settings.h"
#include "sync/mutex.h"

enum { DEFAULT_COUNT = 10, DEFAULT_LENGTH = 128, DEFAULT_SIZE = 1024 * 1024 };

static _Atomic int64_t max_words = 32, max_word_size = 128;

struct record {
    struct link link;
    int64_t id, unix_seconds, amount;
    struct reply details; /* The words, the client's address and its name, ready to be sent. */
};

static struct mutex mutex = MUTEX(RANK_LEAF);
static struct log {
    struct link records;                     /* Oldest first. */
    _Atomic int64_t max_records, size_limit; /* Settings. A limit of -1 is never passed. */
    int64_t count, next_id;
} logs[COMMAND_LOGS] = {
    {LINK_LIST(logs[SLOW_COMMANDS].records), DEFAULT_LENGTH},
    {LINK_LIST(logs[LARGE_REQUESTS].records), DEFAULT_LENGTH, DEFAULT_SIZE},
    {LINK_LIST(logs[LARGE_REPLIES].records), DEFAULT_LENGTH, DEFAULT_SIZE},
};

static void keep_newest(struct log *log, int64_t count) {
    mutex_lock(&mutex);
    for (; log->count > count; log->count--) {
        struct record *record = CONTAINER_OF(link_pop(&log->records), struct record, link);
        buffer_free(&record->details.bytes);
        memory_free(record);
    }
    mutex_unlock(&mutex);
}

/* Recording */

bool command_log_is_large(enum command_log log, size_t size) {
    return size > (size_t)atomic_load_explicit(&logs[log].size_limit, memory_order_relaxed);
}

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

bool command_log_add(enum command_log which, const struct request *request, int64_t amount,
                     const char *address, const char *name) {
    struct log *log = &logs[which];
    if (request->command->row.flags & CMD_SKIP_SLOWLOG || !log->max_records) return false;
    struct record *record = record_create(request, address, name);
    record->amount = amount;
    mutex_lock(&mutex);
    record->id = log->next_id++;
    link_append(&log->records, &record->link);
    log->count++;
    mutex_unlock(&mutex);
    keep_newest(log, log->max_records);
    return true;
}

/* Commands. COMMANDLOG's are SLOWLOG's with one more word. */

static struct log *take_log(struct args *args) {
    if (slice_starts_with(slice_of(args->command), S("slowlog"))) return &logs[SLOW_COMMANDS];
    int which = ARGS_PICK(args, "slow", "large-request", "large-reply");
    if (which < 0)
        args_fail(args,
                  "ERR type should be one of the following: slow, large-request, large-reply");
    return &logs[MAX(which, 0)];
}

static enum status cmd_get(struct db *db, struct args *args, struct reply *reply) {
    const char *message = "ERR count should be greater than or equal to -1";
    int64_t count = args_more(args) ? args_int_in(args, -1, INT64_MAX, message) : DEFAULT_COUNT;
    const struct log *log = take_log(args);
    if (args_error(args)) return args_error(args);

    mutex_lock(&mutex);
    if (count < 0 || count > log->count) count = log->count;
    reply_array(reply, (size_t)count);
    for (struct link *at = log->records.previous; count-- > 0; at = at->previous) {
        const struct record *record = CONTAINER_OF(at, struct record, link);
        reply_array(reply, 6);
        reply_int(reply, record->id);
        reply_int(reply, record->unix_seconds);
        reply_int(reply, record->amount);
        buffer_append(&reply->bytes, buffer_slice(&record->details.bytes));
    }
    mutex_unlock(&mutex);
    return STATUS_OK;
}

static enum status cmd_slowlog_get(struct db *db, struct args *args, struct reply *reply) {
    return args_left(args) > 1 ? ERR_SUBCOMMAND : cmd_get(db, args, reply);
}

static enum status cmd_len(struct db *db, struct args *args, struct reply *reply) {
    const struct log *log = take_log(args);
    if (args_error(args)) return args_error(args);
    mutex_lock(&mutex);
    reply_int(reply, log->count);
    mutex_unlock(&mutex);
    return STATUS_OK;
}

static enum status cmd_reset(struct db *db, struct args *args, struct reply *reply) {
    struct log *log = take_log(args);
    if (args_error(args)) return args_error(args);
    keep_newest(log, 0);
    return reply_ok(reply);
}

static const char *trim_all(void) {
    for (struct log *log = logs; log < logs + COMMAND_LOGS; log++)
        keep_newest(log, log->max_records);
    return NULL;
}

enum { FLAGS = CMD_ADMIN | CMD_ANY_STATE };
#define TYPES "<SLOW | LARGE-REQUEST | LARGE-REPLY>"

// clang-format off
const struct setting command_log_settings[] = {
    {"slowlog-max-len", SETTING_INT, &logs[SLOW_COMMANDS].max_records, 0, INT64_MAX,
     .apply = trim_all, .alias = "commandlog-slow-execution-max-len",
     .summary = "How many commands the slow log keeps."},
    {"commandlog-large-request-max-len", SETTING_INT, &logs[LARGE_REQUESTS].max_records, 0,
     INT64_MAX, .apply = trim_all, .summary = "How many large requests COMMANDLOG keeps."},
    {"commandlog-large-reply-max-len", SETTING_INT, &logs[LARGE_REPLIES].max_records, 0, INT64_MAX,
     .apply = trim_all, .summary = "How many commands with large replies COMMANDLOG keeps."},
    {"commandlog-request-larger-than", SETTING_INT, &logs[LARGE_REQUESTS].size_limit, -1, INT64_MAX,
     .summary = "The bytes past which a request is logged. -1 logs none."},
    {"commandlog-reply-larger-than", SETTING_INT, &logs[LARGE_REPLIES].size_limit, -1, INT64_MAX,
     .summary = "The bytes past which a reply's command is logged. -1 logs none."},
    {"slowlog-entry-max-argc", SETTING_INT, &max_words, 2, INT32_MAX,
     .summary = "How many words of a command the slow log keeps."},
    {"slowlog-entry-max-string-len", SETTING_BYTES, &max_word_size, 1, INT64_MAX,
     .summary = "How many bytes of each word the slow log keeps."},
    {0},
};

static const struct command slowlog_subcommands[] = {
    {"get", cmd_slowlog_get, .arity = -2, .flags = FLAGS, .syntax = "[count]",
     .summary = "Lists slow commands, newest first: ten of them, or all for a count of -1."},
    {"len", cmd_len, .arity = 2, .flags = FLAGS, .summary = "Counts the commands in the slow log."},
    {"reset", cmd_reset, .arity = 2, .flags = FLAGS, .summary = "Empties the slow log."},
    {0},
};

static const struct command commandlog_subcommands[] = {
    {"get", cmd_get, .arity = 4, .flags = FLAGS, .syntax = "count " TYPES,
     .summary = "Lists one log's commands, newest first: all of them for a count of -1."},
    {"len", cmd_len, .arity = 3, .flags = FLAGS, .syntax = TYPES,
     .summary = "Counts the commands in one log."},
    {"reset", cmd_reset, .arity = 3, .flags = FLAGS, .syntax = TYPES,
     .summary = "Empties one log."},
    {0},
};

const struct command command_log_commands[] = {
    {"slowlog", .arity = -2, .subcommands = slowlog_subcommands,
     .summary = "Shows the latest commands that ran for too long."},
    {"commandlog", .arity = -2, .subcommands = commandlog_subcommands,
     .summary = "Shows the latest commands that were slow, or had large requests or replies."},
    {0},
};
// clang-format on
