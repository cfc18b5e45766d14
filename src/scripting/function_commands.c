/* function_commands.c: FCALL and FUNCTION. */
#include "formats/rdb/rdb.h"
#include "scripting/function_calls.h"
#include "scripting/libraries.h"
#include "scripting/run/flags.h"
#include "scripting/run/runner.h"
#include "scripting/run/watchdog.h"
#include "store/changelog/effects.h"
#include "text/glob.h"

static const char ENGINE[] = "LUA";

static enum status call_function(struct client *client, struct args *args, struct reply *reply,
                                 bool read_only) {
    struct function *function = functions_find(args_next(args));
    if (!function) return reply_error(reply, "ERR Function not found");
    size_t key_count = runner_key_count(args, "ERR Bad number of keys provided");
    if (args_error(args)) return args_error(args);
    struct run run = {RUN_FUNCTION, .client = client, .args = args, .key_count = key_count};
    return function_call(function, &run, read_only, reply);
}

static enum status cmd_fcall(struct client *client, struct args *args, struct reply *reply) {
    return call_function(client, args, reply, false);
}

static enum status cmd_fcall_ro(struct client *client, struct args *args, struct reply *reply) {
    return call_function(client, args, reply, true);
}

static bool only_reads(const struct slice *words) {
    const struct function *function = functions_find(words[1]);
    return function && function->flags & SCRIPT_NO_WRITES;
}

static int64_t time_limit_ms(const struct args *args) {
    return args->caller->flags & CLIENT_REPLAYING ? ACCEPTED_LIBRARY_TIME_MS : NEW_LIBRARY_TIME_MS;
}

static enum status cmd_load(struct db *db, struct args *args, struct reply *reply) {
    bool replace = false;
    while (args_take_with(args, "replace", 1)) replace = true;
    struct slice word = args_next(args);
    if (args_left(args))
        return reply_error(reply, "ERR Unknown option given: %.*s", SLICE_ARGS(word));
    db_exclude_scripts(db);
    enum status status = libraries_load(word, replace, time_limit_ms(args), reply);
    if (status == STATUS_OK) db_count_changes(db, 1);
    return status;
}

static enum status cmd_delete(struct db *db, struct args *args, struct reply *reply) {
    db_exclude_scripts(db);
    if (!libraries_delete(args_next(args))) return reply_error(reply, "ERR Library not found");
    db_count_changes(db, 1);
    return reply_ok(reply);
}

static enum status cmd_flush(struct db *db, struct args *args, struct reply *reply) {
    if (args_left(args) > 1) return ERR_SUBCOMMAND;
    bool is_async = ARGS_PICK(args, "sync", "async") == 1;
    if (args_left(args))
        return reply_error(reply, "ERR FUNCTION FLUSH only supports SYNC|ASYNC option");
    db_exclude_scripts(db);
    if (is_async)
        libraries_flush_in_background();
    else
        libraries_flush();
    db_count_changes(db, 1);
    return reply_ok(reply);
}

static void write_library(struct slice code, void *out) { rdb_write_function(out, code); }

static enum status cmd_dump(struct db *db, struct args *args, struct reply *reply) {
    struct rdb_out out = {0};
    libraries_each_code(write_library, &out);
    rdb_write_payload_end(&out);
    reply_string(reply, buffer_slice(&out.bytes));
    buffer_free(&out.bytes);
    return STATUS_OK;
}

struct payload {
    struct rdb_reader *reader;
    int64_t time_limit_ms;
};

static enum status load_all(void *context, struct reply *reply) {
    const struct payload *payload = context;
    size_t mark = reply_mark(reply);
    struct rdb_record record;
    while (rdb_read(payload->reader, &record) == RDB_RECORD_FUNCTION) {
        if (libraries_load(record.value, false, payload->time_limit_ms, reply) != STATUS_OK)
            return STATUS_FAILED;
        reply_rewind(reply, mark);
    }
    return record.kind == RDB_RECORD_END ? STATUS_OK : reply_error(reply, "ERR %s", record.error);
}

static enum status cmd_restore(struct db *db, struct args *args, struct reply *reply) {
    struct slice payload = args_next(args);
    if (args_left(args) > 1) return ERR_SUBCOMMAND;
    int policy = args_left(args) ? ARGS_PICK(args, "append", "replace", "flush") : RESTORE_APPEND;
    if (policy < 0)
        return reply_error(reply, "ERR Wrong restore policy given, value should be either FLUSH, "
                                  "APPEND or REPLACE.");
    struct rdb_reader *reader = rdb_reader_of_payload(payload);
    if (!reader) return reply_error(reply, "ERR DUMP payload version or checksum are wrong");
    db_exclude_scripts(db);
    enum status status =
        libraries_restore(policy, load_all, &(struct payload){reader, time_limit_ms(args)}, reply);
    rdb_reader_close(reader);
    if (status != STATUS_OK) return status;
    db_count_changes(db, 1);
    return reply_ok(reply);
}

static void reply_function(struct reply *reply, const struct function *function) {
    reply_map(reply, 3);
    reply_text(reply, "name");
    reply_string(reply, function->name);
    reply_text(reply, "description");
    reply_string_or_null(reply, function->description);
    reply_text(reply, "flags");
    reply_set(reply, (size_t)__builtin_popcount(function->flags));
    for (unsigned bit = 0; script_flag_names[bit]; bit++)
        if (function->flags >> bit & 1) reply_simple(reply, script_flag_names[bit]);
}

static void reply_library(struct reply *reply, const struct library *library, bool with_code) {
    reply_map(reply, 3 + with_code);
    reply_text(reply, "library_name");
    reply_string(reply, library->name);
    reply_text(reply, "engine");
    reply_text(reply, ENGINE);
    reply_text(reply, "functions");
    reply_array(reply, map_count(&library->functions));
    struct table_walk walk = {0};
    for (const struct function *function; (function = map_next(&library->functions, &walk));)
        reply_function(reply, function);
    if (!with_code) return;
    reply_text(reply, "library_code");
    reply_string(reply, library->code);
}

static enum status cmd_list(struct db *db, struct args *args, struct reply *reply) {
    bool with_code = false;
    struct slice pattern = {0};
    while (args_more(args)) {
        struct slice word = args_next(args);
        if (!with_code && slice_is(word, "withcode"))
            with_code = true;
        else if (pattern.data || !slice_is(word, "libraryname"))
            return reply_error(reply, "ERR Unknown argument %.*s", SLICE_ARGS(word));
        else if (args_left(args))
            pattern = args_next(args);
        else
            return reply_error(reply, "ERR library name argument was not given");
    }
    if (!glob_is_affordable(pattern)) return ERR_COSTLY_PATTERN;
    size_t mark = reply_mark(reply), count = 0;
    LINK_EACH (struct library, library, functions_libraries(), link) {
        if (pattern.data && !glob_match_any_case(pattern, library->name)) continue;
        reply_library(reply, library, with_code);
        count++;
    }
    return reply_array_at(reply, mark, count);
}

static enum status cmd_stats(struct db *db, struct args *args, struct reply *reply) {
    size_t mark = reply_mark(reply);
    reply_map(reply, 2);
    reply_text(reply, "running_script");
    const char *refusal = watchdog_describe(reply);
    if (refusal) {
        reply_rewind(reply, mark);
        return reply_error(reply, "%s", refusal);
    }
    reply_text(reply, "engines");
    reply_map(reply, 1);
    reply_text(reply, ENGINE);
    reply_map(reply, 2);
    reply_text(reply, "libraries_count");
    reply_int(reply, functions_library_count());
    reply_text(reply, "functions_count");
    return reply_int(reply, functions_count());
}

static enum status cmd_kill(struct db *db, struct args *args, struct reply *reply) {
    return watchdog_kill(RUN_FUNCTION, reply);
}

enum { CHANGES_LIBRARIES = CMD_WRITE | CMD_NO_SCRIPT | CMD_NEEDS_TOKEN };

static const struct command subcommands[] = {
    {"load", cmd_load, .arity = -3, .flags = CHANGES_LIBRARIES | CMD_DENY_OOM, .acl = ACL_SCRIPTING,
     .syntax = "[REPLACE] function-code", .summary = "Adds a library of functions."},
    {"delete", cmd_delete, .arity = 3, .flags = CHANGES_LIBRARIES, .acl = ACL_SCRIPTING,
     .syntax = "library-name", .summary = "Removes a library and its functions."},
    {"flush", cmd_flush, .arity = -2, .flags = CHANGES_LIBRARIES, .acl = ACL_SCRIPTING,
     .syntax = "[ASYNC | SYNC]", .summary = "Removes every library."},
    {"dump", cmd_dump, .arity = 2, .flags = CMD_NO_SCRIPT | CMD_NEEDS_TOKEN, .acl = ACL_SCRIPTING,
     .summary = "Returns every library as bytes that FUNCTION RESTORE takes."},
    {"restore", cmd_restore, .arity = -3, .flags = CHANGES_LIBRARIES | CMD_DENY_OOM,
     .acl = ACL_SCRIPTING, .syntax = "serialized-value [FLUSH | APPEND | REPLACE]",
     .summary = "Adds the libraries that FUNCTION DUMP gave: all of them, or none."},
    {"list", cmd_list, .arity = -2, .flags = CMD_NO_SCRIPT | CMD_NEEDS_TOKEN, .acl = ACL_SCRIPTING,
     .syntax = "[LIBRARYNAME library-name-pattern] [WITHCODE]",
     .summary = "Describes the libraries and their functions."},
    {"stats", cmd_stats, .arity = 2, .flags = CMD_NO_SCRIPT | CMD_ALLOW_BUSY, .acl = ACL_SCRIPTING,
     .summary = "Shows the busy function, and counts libraries and functions."},
    {"kill", cmd_kill, .arity = 2, .flags = CMD_NO_SCRIPT | CMD_ALLOW_BUSY, .acl = ACL_SCRIPTING,
     .summary = "Stops a busy function that has not written anything."},
    {0},
};

const struct command function_commands[] = {
    RUNNER_ROW("fcall", cmd_fcall, CMD_MAY_REPLICATE, USE_READ_UPDATE, "function",
               .only_reads = only_reads,
               .summary = "Calls a function, with no other command in between."),
    RUNNER_ROW("fcall_ro", cmd_fcall_ro, CMD_READONLY, USE_READ, "function",
               .summary = "Calls a function that has the no-writes flag."),
    {"function", .arity = -2, .subcommands = subcommands,
     .summary = "Manages libraries of functions."},
    {0},
};
