#include "persistence/aof/aof.h"

#include "base/log.h"
#include "engine/client/client.h"
#include "engine/registry/info.h"
#include "persistence/aof/aof_rewrite.h"
#include "persistence/aof/aof_writer.h"
#include "persistence/snapshot/loader.h"
#include "persistence/snapshot/saver.h"
#include "settings/settings.h"

static _Atomic int64_t is_wanted;

bool aof_is_wanted(void) { return is_wanted; }

bool aof_finish(void) {
    if (!is_wanted || loading_is_under_way()) return true;
    /* A failed write need not stop the shutdown, since no client was told that it had worked. */
    aof_writer_sync();
    if (saver_lacks_data()) return true;
    const char *lack = !aof_is_complete()                  ? "has no base yet"
                       : aof_writer_status().needs_rewrite ? "has failed, and is not yet rewritten"
                                                           : NULL;
    if (lack) log_write(LOG_WARNING, "The append-only log %s", lack);
    return !lack;
}

static enum status cmd_bgrewriteaof(struct client *client, struct args *args, struct reply *reply) {
    if (aof_rewrite_status().is_running)
        return reply_error(reply, "ERR Background append only file rewriting already in progress");
    aof_request_rewrite();
    return reply_simple(reply, client->flags & CLIENT_NESTED || saver_keys_total()
                                   ? "Background append only file rewriting scheduled"
                                   : "Background append only file rewriting started");
}

// clang-format off
const struct command aof_commands[] = {
    {"bgrewriteaof", .run_for_client = cmd_bgrewriteaof, .arity = 1,
     .flags = CMD_ADMIN | CMD_NO_SCRIPT | CMD_NO_ASYNC_LOADING | CMD_NEEDS_TOKEN,
     .summary = "Starts replacing the append-only log with a snapshot of the data."},
    {0},
};
// clang-format on

static void write_info(struct info *info) {
    struct aof_rewrite_status log = aof_rewrite_status();
    struct aof_writer_status writer = aof_writer_status();
    info_int(info, "aof_enabled", is_wanted);
    info_int(info, "aof_rewrite_in_progress", log.is_running);
    info_int(info, "aof_rewrite_scheduled", log.is_scheduled);
    info_int(info, "aof_last_rewrite_time_sec", log.last_duration_ms / 1000);
    info_int(info, "aof_current_rewrite_time_sec", log.running_ms / 1000);
    info_line(info, "aof_last_bgrewrite_status:%s", log.failures_in_a_row ? "err" : "ok");
    info_int(info, "aof_rewrites", log.rewrites);
    info_int(info, "aof_rewrites_consecutive_failures", log.failures_in_a_row);
    info_line(info, "aof_last_write_status:%s", writer.is_failing ? "err" : "ok");
    if (!is_wanted) return;
    info_int(info, "aof_current_size", log.current_size);
    info_int(info, "aof_base_size", log.base_size);
    info_int(info, "aof_pending_rewrite", log.is_scheduled);
    info_int(info, "aof_buffer_length", (int64_t)writer.buffered_bytes);
    info_int(info, "aof_pending_bio_fsync", writer.is_syncing_behind);
    info_int(info, "aof_delayed_fsync", (int64_t)writer.late_syncs);
    info_int(info, "aof_fsyncs", (int64_t)writer.syncs);
}

const struct info_part aof_info[] = {{INFO_PERSISTENCE, write_info, aof_rewrite_reset_count}, {0}};

/* appendonly decides which files are loaded, so it cannot change during the load. */
static const char *check_switch(struct slice value) {
    bool changes = slice_is(value, is_wanted ? "no" : "yes");
    return changes && loading_is_under_way() ? "it cannot change while the data is loading" : NULL;
}

static const char *apply_switch(void) {
    if (!loading_is_under_way()) aof_switch(is_wanted);
    return NULL;
}

// clang-format off
static const struct setting aof_settings[] = {
    {"appendonly", SETTING_BOOL, &is_wanted, .parse = check_switch, .apply = apply_switch,
     .summary = "Whether to log every write, and to load that log at start."},
    {0},
};
// clang-format on

void aof_register_settings(void) {
    settings_add(aof_settings);
    REGISTER_SETTINGS(aof_writer_settings);
    REGISTER_SETTINGS(aof_folder_settings);
    REGISTER_SETTINGS(aof_rewrite_settings);
    REGISTER_SETTINGS(aof_load_settings);
}
