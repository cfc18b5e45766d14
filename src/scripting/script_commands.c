/* script_commands.c: EVAL, EVALSHA and SCRIPT. */
#include "engine/client/client.h"
#include "scripting/run/flags.h"
#include "scripting/run/runner.h"
#include "scripting/run/watchdog.h"
#include "scripting/scripts.h"

static enum status reply_no_script(struct reply *reply) {
    return reply_error(reply, "NOSCRIPT No matching script. Please use EVAL.");
}

static enum status reply_no_debugger(struct reply *reply) {
    return reply_error(reply, "ERR The script debugger is not supported");
}

static enum status evaluate(struct client *client, struct args *args, struct reply *reply,
                            bool by_digest, bool read_only) {
    if (UNLIKELY(client->flags & CLIENT_WANTS_DEBUGGER)) return reply_no_debugger(reply);
    struct slice given = args_next(args);
    if (by_digest && given.size != DIGEST_SIZE) return reply_no_script(reply);
    size_t key_count = runner_key_count(args, NULL);
    if (args_error(args)) return args_error(args);

    struct script *script =
        by_digest ? scripts_find(given) : scripts_add(client_db(client), given, false, reply);
    if (!script) return by_digest ? reply_no_script(reply) : STATUS_FAILED;
    struct run run = {RUN_SCRIPT, .client = client, .args = args, .key_count = key_count};
    return scripts_call(script, &run, read_only, reply);
}

static enum status cmd_eval(struct client *client, struct args *args, struct reply *reply) {
    return evaluate(client, args, reply, false, false);
}

static enum status cmd_eval_ro(struct client *client, struct args *args, struct reply *reply) {
    return evaluate(client, args, reply, false, true);
}

static enum status cmd_evalsha(struct client *client, struct args *args, struct reply *reply) {
    return evaluate(client, args, reply, true, false);
}

static enum status cmd_evalsha_ro(struct client *client, struct args *args, struct reply *reply) {
    return evaluate(client, args, reply, true, true);
}

static bool text_only_reads(const struct slice *words) {
    return scripts_flags_of(words[1]) & SCRIPT_NO_WRITES;
}

static bool digest_only_reads(const struct slice *words) {
    const struct script *script = scripts_find(words[1]);
    return script && script->flags & SCRIPT_NO_WRITES;
}

static enum status cmd_load(struct db *db, struct args *args, struct reply *reply) {
    const struct script *script = scripts_add(db, args_next(args), true, reply);
    return script ? reply_string(reply, (struct slice){script->digest, DIGEST_SIZE})
                  : STATUS_FAILED;
}

static enum status cmd_exists(struct db *db, struct args *args, struct reply *reply) {
    reply_array(reply, args_left(args));
    while (args_more(args)) reply_int(reply, scripts_find(args_next(args)) != NULL);
    return STATUS_OK;
}

static enum status cmd_show(struct db *db, struct args *args, struct reply *reply) {
    const struct script *script = scripts_find(args_next(args));
    return script ? reply_string(reply, scripts_text(script))
                  : reply_error(reply, "NOSCRIPT No matching script.");
}

static enum status cmd_flush(struct db *db, struct args *args, struct reply *reply) {
    bool is_async = ARGS_PICK(args, "sync", "async") == 1;
    if (args_left(args))
        return reply_error(reply, "ERR SCRIPT FLUSH only support SYNC|ASYNC option");
    scripts_flush(db, is_async);
    return reply_ok(reply);
}

static enum status cmd_kill(struct db *db, struct args *args, struct reply *reply) {
    return watchdog_kill(RUN_SCRIPT, reply);
}

/* redis-cli --ldb overlooks the refusal, and sends a script whose writes it expects to be undone.
 */
static enum status cmd_debug(struct client *client, struct args *args, struct reply *reply) {
    int mode = ARGS_PICK(args, "no", "yes", "sync");
    if (mode < 0) return reply_error(reply, "ERR Use SCRIPT DEBUG YES/SYNC/NO");
    client->flags &= ~(unsigned)CLIENT_WANTS_DEBUGGER;
    if (mode == 0) return reply_ok(reply);
    client->flags |= CLIENT_WANTS_DEBUGGER;
    return reply_no_debugger(reply);
}

static const struct command subcommands[] = {
    {"load", cmd_load, .arity = 3, .flags = CMD_NO_SCRIPT | CMD_STALE | CMD_NEEDS_TOKEN,
     .acl = ACL_SCRIPTING, .syntax = "script",
     .summary = "Compiles a script and keeps it, and returns its SHA-1 digest."},
    {"exists", cmd_exists, .arity = -3, .flags = CMD_NO_SCRIPT | CMD_NEEDS_TOKEN,
     .acl = ACL_SCRIPTING, .syntax = "sha1 [sha1 ...]",
     .summary = "Says which scripts are in the cache."},
    {"show", cmd_show, .arity = 3, .flags = CMD_NO_SCRIPT | CMD_STALE | CMD_NEEDS_TOKEN,
     .acl = ACL_SCRIPTING, .syntax = "sha1", .summary = "Gets the text of a cached script."},
    {"flush", cmd_flush, .arity = -2, .flags = CMD_NO_SCRIPT | CMD_NEEDS_TOKEN,
     .acl = ACL_SCRIPTING, .syntax = "[ASYNC | SYNC]", .summary = "Empties the cache of scripts."},
    {"kill", cmd_kill, .arity = 2, .flags = CMD_NO_SCRIPT | CMD_ALLOW_BUSY, .acl = ACL_SCRIPTING,
     .summary = "Stops a busy script that has not written anything."},
    {"debug", .run_for_client = cmd_debug, .arity = 3, .flags = CMD_NO_SCRIPT, .acl = ACL_SCRIPTING,
     .syntax = "NO", .summary = "Confirms that scripts run without a debugger."},
    {0},
};

const struct command script_commands[] = {
    RUNNER_ROW("eval", cmd_eval, CMD_MAY_REPLICATE, USE_READ_UPDATE, "script",
               .only_reads = text_only_reads,
               .summary = "Runs a Lua script, with no other command in between."),
    RUNNER_ROW("eval_ro", cmd_eval_ro, CMD_READONLY, USE_READ, "script",
               .summary = "Runs a Lua script that may not write."),
    RUNNER_ROW("evalsha", cmd_evalsha, CMD_MAY_REPLICATE, USE_READ_UPDATE, "sha1",
               .only_reads = digest_only_reads,
               .summary = "Runs a cached script, named by its digest."),
    RUNNER_ROW("evalsha_ro", cmd_evalsha_ro, CMD_READONLY, USE_READ, "sha1",
               .summary = "Runs a cached script that may not write."),
    {"script", .arity = -2, .subcommands = subcommands, .summary = "Manages the cache of scripts."},
    {0},
};
