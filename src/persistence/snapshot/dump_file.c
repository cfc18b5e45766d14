#include "persistence/snapshot/dump_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/log.h"
#include "engine/admission/gates.h"
#include "engine/client/client.h"
#include "engine/client/client_wait.h"
#include "engine/registry/info.h"
#include "os/folder.h"
#include "persistence/snapshot/saver.h"
#include "settings/settings.h"
#include "store/keyspace/lock_rules.h"
#include "store/keyspace/statistics.h"
#include "store/snapshot/snapshot.h"
#include "sync/heartbeat.h"

enum { MAX_RULES = 32, RETRY_SECONDS = 5 };

static const char *file_name = "dump.rdb";
static _Atomic int64_t stops_writes = true;

/* The main thread reads these without the token, to see whether it is worth taking. */
static struct rule {
    _Atomic int64_t seconds, changes;
} rules[MAX_RULES] = {{3600, 1}, {300, 100}, {60, 10000}};
static atomic_size_t rule_count = 3;
static _Atomic int64_t saved_changes, saved_flushes, last_save_ms, last_try_ms;
static _Atomic int64_t failures_in_a_row;
static atomic_bool is_saving;

static struct save_job job;
static int64_t changes_at_cut, flushes_at_cut, last_duration_ms = -1000, saves;
static struct client *waiting_client; /* In SAVE. */

const char *dump_file_name(void) { return file_name; }
bool dump_file_has_rules(void) { return rule_count > 0; }

static int64_t unsaved_changes(void) { return store_total(STORE_CHANGES) - saved_changes; }

static const char *update_gate(void) {
    ASSERT(thread_uses_token());
    if (failures_in_a_row && stops_writes && rule_count)
        gate_close(
            GATE_SNAPSHOT,
            "MISCONF Redis is configured to save RDB snapshots, but it's currently unable to "
            "persist to disk. Writes are refused until a save succeeds, because "
            "stop-writes-on-bgsave-error is on. The server's log has the cause.");
    else
        gate_open(GATE_SNAPSHOT);
    return NULL;
}

/* Saving */

static void note_cut(struct save_job *cut_job, struct db *db) {
    ASSERT(db_holds_all(db) && is_saving);
    changes_at_cut = store_total(STORE_CHANGES);
    flushes_at_cut = store_total(STORE_FULL_FLUSHES);
    log_write(LOG_NOTICE, "Background saving started");
}

static enum status reply_outcome(struct reply *reply, int failure) {
    return failure ? reply_error(reply, "ERR cannot save %s: %s", file_name, strerror(failure))
                   : reply_ok(reply);
}

static void note_success(int64_t changes, int64_t flushes) {
    log_write(LOG_NOTICE, "DB saved on disk");
    saved_changes = changes;
    saved_flushes = flushes;
    last_save_ms = clock_unix_ms();
    saves++;
    failures_in_a_row = 0;
    update_gate();
}

static void note_outcome(struct save_job *done_job, struct db *db, int failure) {
    ASSERT(db_uses_token(db) && is_saving);
    if (failure == ECANCELED) {
        log_write(LOG_NOTICE, "Background saving was called off");
    } else if (failure) {
        log_write(LOG_WARNING, "Cannot save %s: %s", file_name, strerror(failure));
        failures_in_a_row++;
        update_gate();
    } else {
        note_success(changes_at_cut, flushes_at_cut);
    }
    last_duration_ms = clock_unix_ms() - last_try_ms;
    is_saving = false;
    if (!waiting_client) return;
    struct reply reply = {0};
    reply_outcome(&reply, failure);
    wait_answer(waiting_client, &reply);
    waiting_client = NULL;
}

/* As in Redis, the last of two servers to save wins. Each at least writes its own whole file. */
static bool is_shared(void) {
    if (folder_claim(file_name) != EBUSY) return false;
    log_write(LOG_WARNING,
              "Another server in this folder uses %s too, and each one's snapshots replace the "
              "other's. Choose another dir or dbfilename",
              file_name);
    return true;
}

static void prepare_job(struct db *db) {
    ASSERT(db_uses_token(db) && !is_saving);
    last_try_ms = clock_unix_ms();
    job = (struct save_job){folder_path(file_name), is_shared(), .at_cut = note_cut,
                            .on_done = note_outcome};
    is_saving = true;
}

bool dump_file_is_due(void) {
    int64_t now_ms = clock_unix_ms();
    if (!rule_count || is_saving || loading_is_under_way() || saver_lacks_data()) return false;
    if (failures_in_a_row) return now_ms - last_try_ms >= RETRY_SECONDS * 1000;
    if (store_total(STORE_FULL_FLUSHES) != saved_flushes) return true;
    int64_t changes = unsaved_changes(), seconds = (now_ms - last_save_ms) / 1000;
    for (size_t i = 0; i < rule_count; i++)
        if (changes >= rules[i].changes && seconds >= rules[i].seconds) return true;
    return false;
}

void dump_file_save_if_due(struct db *db) {
    if (!dump_file_is_due()) return;
    prepare_job(db);
    saver_submit(&job);
}

int dump_file_save_here(struct db *db) {
    ASSERT(db_uses_token(db));
    heartbeat_begin_excuse();
    int failure = saver_save_here(db, folder_path(file_name).text, is_shared());
    heartbeat_end_excuse();
    if (failure) log_write(LOG_WARNING, "Cannot save %s: %s", file_name, strerror(failure));
    if (!failure) note_success(store_total(STORE_CHANGES), store_total(STORE_FULL_FLUSHES));
    return failure;
}

/* Starting */

void dump_file_prepare(void) {
    struct path leftover = files_temporary_path(file_name);
    struct path last_leftover = files_temporary_path(leftover.text);
    last_save_ms = clock_unix_ms();
    if (!rule_count && access(leftover.text, F_OK) != 0 && access(last_leftover.text, F_OK) != 0)
        return; /* This server may never write the file, so it leaves that to another. */
    if (!is_shared()) unlink(leftover.text), unlink(last_leftover.text);
}

bool dump_file_read(struct load *load) {
    int fd = open(file_name, O_RDONLY | O_CLOEXEC);
    if (fd < 0) {
        if (errno == ENOENT) return true;
        buffer_printf(&load->error, "%s", strerror(errno));
        return false;
    }
    struct rdb_reader *reader = rdb_reader_open(fd);
    bool is_whole = load_read(load, reader);
    rdb_reader_close(reader);
    close(fd);
    return is_whole;
}

void dump_file_note_loaded(void) {
    saved_changes = store_total(STORE_CHANGES);
    saved_flushes = store_total(STORE_FULL_FLUSHES);
}

/* Commands */

static enum status reply_busy(struct reply *reply) {
    return reply_error(reply, "ERR Background save already in progress");
}

/* Unlike in Redis, only the client that sent SAVE waits for it. */
static enum status cmd_save(struct client *client, struct args *args, struct reply *reply) {
    if (is_saving) return reply_busy(reply);
    prepare_job(client_db(client));
    wait_begin_claimed(client);
    ASSERT(!waiting_client);
    waiting_client = client;
    saver_submit_now(client_db(client), &job);
    return STATUS_OK;
}

static enum status cancel_save(struct reply *reply) {
    if (!is_saving || waiting_client)
        return reply_error(reply,
                           "ERR Background saving is currently not in progress or scheduled");
    job.cancelled = true;
    return reply_simple(reply, "Background saving cancelled");
}

static enum status cmd_bgsave(struct client *client, struct args *args, struct reply *reply) {
    bool cancels = !args_take(args, "SCHEDULE") && args_take(args, "CANCEL");
    if (!args_finish(args)) return args_error(args);
    if (cancels) return cancel_save(reply);
    if (is_saving) return reply_busy(reply);
    prepare_job(client_db(client));
    if (client->flags & CLIENT_NESTED)
        saver_submit(&job); /* A cut now would split the transaction. */
    else if (saver_submit_now(client_db(client), &job))
        return reply_simple(reply, "Background saving started");
    return reply_simple(reply, "Background saving scheduled");
}

static enum status cmd_lastsave(struct db *db, struct args *args, struct reply *reply) {
    return reply_int(reply, last_save_ms / 1000);
}

enum { SAVE_FLAGS = CMD_ADMIN | CMD_NO_SCRIPT | CMD_NO_ASYNC_LOADING | CMD_NEEDS_TOKEN };

// clang-format off
const struct command dump_file_commands[] = {
    {"save", .run_for_client = cmd_save, .arity = 1, .flags = SAVE_FLAGS | CMD_NO_MULTI,
     .summary = "Saves a snapshot, and replies when it is on disk. Other clients do not wait."},
    {"bgsave", .run_for_client = cmd_bgsave, .arity = -1, .flags = SAVE_FLAGS,
     .syntax = "[SCHEDULE | CANCEL]",
     .summary = "Starts saving a snapshot of this instant, or calls that off."},
    {"lastsave", cmd_lastsave, .arity = 1, .flags = CMD_ANY_STATE | CMD_FAST,
     .acl = ACL_ADMIN | ACL_DANGEROUS, .summary = "Tells when a snapshot was last saved."},
    {0},
};
// clang-format on

/* INFO and settings */

static void write_info(struct info *info) {
    size_t total = saver_keys_total(), done = total ? snapshot_keys_done() : 0;
    info_int(info, "rdb_changes_since_last_save", unsaved_changes());
    info_int(info, "rdb_bgsave_in_progress", is_saving);
    info_int(info, "rdb_last_save_time", last_save_ms / 1000);
    info_line(info, "rdb_last_bgsave_status:%s", failures_in_a_row ? "err" : "ok");
    info_int(info, "rdb_last_bgsave_time_sec", last_duration_ms / 1000);
    info_int(info, "rdb_current_bgsave_time_sec",
             is_saving ? (clock_unix_ms() - last_try_ms) / 1000 : -1);
    info_int(info, "rdb_saves", saves);
    info_int(info, "rdb_saves_consecutive_failures", failures_in_a_row);
    info_line(info, "current_fork_perc:%.2f", 100 * (double)done / (double)MAX(total, 1));
    info_int(info, "current_save_keys_processed", (int64_t)done);
    info_int(info, "current_save_keys_total", (int64_t)total);
}

static void reset_info(void) { saves = 0; }

const struct info_part dump_file_info[] = {{INFO_PERSISTENCE, write_info, reset_info}, {0}};

static bool is_empty_quote(struct slice word) {
    return slice_is(word, "\"\"") || slice_is(word, "''");
}

static const char *parse_rules(struct slice text) {
    int64_t numbers[MAX_RULES * 2];
    size_t count = 0;
    while (text.size) {
        struct slice word = slice_split(&text, ' ');
        if (word.size == 0) continue;
        if (is_empty_quote(word)) { /* From a launcher that has no shell to remove the quotes. */
            count = 0;
            continue;
        }
        uint64_t number;
        if (count == COUNT_OF(numbers) ||
            !number_parse_uint(slice_skip(word, *word.data == '+'), &number) ||
            number > INT64_MAX || number < (count % 2 ? 0 : 1))
            return "Invalid save parameters";
        numbers[count++] = (int64_t)number;
    }
    if (count % 2) return "Invalid save parameters";
    for (size_t i = 0; i < count / 2; i++) {
        rules[i].seconds = numbers[i * 2];
        rules[i].changes = numbers[i * 2 + 1];
    }
    rule_count = count / 2;
    return NULL;
}

/* Some turn snapshots off with an empty name. As in Redis, nothing is loaded, and saves fail. */
static const char *check_file_name(struct slice name) {
    return name.size ? files_check_name(name) : NULL;
}

static void format_rules(struct buffer *out) {
    for (size_t i = 0; i < rule_count; i++)
        buffer_printf(out, "%s%ld %ld", i ? " " : "", (long)rules[i].seconds,
                      (long)rules[i].changes);
}

// clang-format off
const struct setting dump_file_settings[] = {
    {"save", SETTING_CUSTOM, .parse = parse_rules, .format = format_rules, .apply = update_gate,
     .flags = SETTING_MANY_WORDS | SETTING_ADDS_UP | SETTING_MAY_BE_BARE,
     .summary = "Pairs of seconds and changes: a snapshot is saved once both of a pair are "
                "reached."},
    {"dbfilename", SETTING_TEXT, .text = &file_name, .parse = check_file_name,
     .flags = SETTING_PROTECTED, .summary = "The snapshot's file name, in dir."},
    {"stop-writes-on-bgsave-error", SETTING_BOOL, &stops_writes, .apply = update_gate,
     .summary = "Whether to refuse writes while there are save rules and saving fails."},
    {0},
};
// clang-format on
