#include "server/lifecycle/shutdown.h"

#include <signal.h>
#include <stdlib.h>

#include "base/log.h"
#include "cluster/cluster.h"
#include "engine/admission/gates.h"
#include "engine/client/client.h"
#include "engine/client/client_wait.h"
#include "persistence/aof/aof.h"
#include "persistence/snapshot/dump_file.h"
#include "persistence/snapshot/saver.h"
#include "replication/replication.h"
#include "settings/settings.h"
#include "store/keyspace/lock_rules.h"
#include "store/locks/locks.h"

/* Valkey's SAFE and FAILOVER are about slots, so outside a cluster they ask for nothing more. */
enum option { NOSAVE, SAVE, NOW, FORCE, SAFE, FAILOVER, ABORT, OPTION_COUNT };

static atomic_bool signalled, is_draining;

/* The options that each signal stands for, and those of the one that came, as bits. */
static _Atomic unsigned on_interrupt, on_termination, signal_options;

/* The options and callers of a shutdown that is waiting for replicas. The token guards them. */
static bool drain_options[OPTION_COUNT];
static VECTOR(struct client *) waiting_clients;

static const char failed[] = "ERR Errors trying to SHUTDOWN. Check logs.";
static const char busy[] =
    "BUSY Redis is busy running a script. You can only call SCRIPT KILL or SHUTDOWN NOSAVE.";

static bool wants_snapshot(const bool given[OPTION_COUNT]) {
    if (given[NOSAVE] || loading_is_under_way()) return false; /* Half a load must not be saved. */
    return given[SAVE] || (dump_file_has_rules() && !saver_lacks_data());
}

/* Saves and exits, and returns only if saving fails. The locks are held to the end, so no write is
 * acknowledged after this begins. While a script is busy there are no locks to take, but that
 * script has acknowledged nothing. */
static void try_to_finish(struct db *db, const bool given[OPTION_COUNT]) {
    if (db_uses_token(db)) db_lock_all(db);
    if (cluster_finish(db, given[FAILOVER]) && given[SAFE] && !given[FORCE]) {
        log_write(LOG_WARNING,
                  "Not shutting down safely, because this node is a master with slots");
        return;
    }
    bool is_logged = aof_finish();
    if (wants_snapshot(given)) log_write(LOG_NOTICE, "Saving the final snapshot before exiting");
    bool is_saved = !wants_snapshot(given) || dump_file_save_here(db) == 0;
    if (!(is_logged && is_saved) && !given[FORCE]) {
        log_write(LOG_WARNING, "Not shutting down, because the data could not be saved");
        return;
    }
    if (is_logged && is_saved && (wants_snapshot(given) || aof_is_wanted()))
        cluster_note_all_saved(db);
    log_write(LOG_WARNING, "Cinnabar is now ready to exit, bye bye...");
    exit(EXIT_SUCCESS);
}

/* Returns whether the shutdown must wait for replicas. */
static bool start_draining(struct db *db, const bool given[OPTION_COUNT]) {
    if (given[NOW] || !db_uses_token(db) || !(is_draining || replication_begin_drain(db)))
        return false;
    memcpy(drain_options, given, sizeof drain_options);
    is_draining = true;
    return true;
}

static void cancel_shutdown(void) {
    ASSERT(thread_uses_token());
    signalled = is_draining = false;
    replication_end_drain();
    for (size_t i = 0; i < waiting_clients.count; i++) {
        struct reply reply = {0};
        reply_error(&reply, failed);
        wait_answer(waiting_clients.items[i], &reply);
    }
    VECTOR_FREE(&waiting_clients);
}

void shutdown_note_signal(unsigned number) {
    signal_options = number == SIGINT ? on_interrupt : on_termination;
    signalled = true;
}

bool shutdown_is_wanted(void) { return signalled || is_draining; }

void shutdown_advance(struct db *db) {
    bool given[OPTION_COUNT];
    for (int option = 0; option < OPTION_COUNT; option++)
        given[option] = signal_options >> option & 1;
    if (!db_uses_token(db)) {
        if (signalled && !wants_snapshot(given)) try_to_finish(db, given);
        return; /* Wait for the script. */
    }
    if (is_draining ? !replication_is_drained() : start_draining(db, given)) return;
    try_to_finish(db, is_draining ? drain_options : given);
    cancel_shutdown();
}

static enum status abort_shutdown(struct db *db, struct reply *reply) {
    if (!shutdown_is_wanted()) return reply_error(reply, "ERR No shutdown in progress.");
    if (!db_uses_token(db) && is_draining) return reply_error(reply, busy);
    signalled = false;
    if (db_uses_token(db)) cancel_shutdown();
    log_write(LOG_NOTICE, "Shutdown manually aborted");
    return reply_ok(reply);
}

static bool unless_busy(const struct slice *words, size_t count) {
    return !gate_is_closed(GATE_BUSY);
}

static enum status cmd_shutdown(struct client *client, struct args *args, struct reply *reply) {
    struct db *db = client_db(client);
    bool given[OPTION_COUNT] = {false};
    bool has_others = false;
    for (int option; (option = ARGS_PICK(args, "NOSAVE", "SAVE", "NOW", "FORCE", "SAFE", "FAILOVER",
                                         "ABORT")) >= 0;) {
        given[option] = true;
        has_others |= option != ABORT;
    }
    if (!args_finish(args) || (given[SAVE] && given[NOSAVE]) || (given[ABORT] && has_others))
        return ERR_SYNTAX;
    if (given[ABORT]) return abort_shutdown(db, reply);
    if (!db_uses_token(db) && !given[NOSAVE]) return reply_error(reply, busy);
    log_write(LOG_WARNING, "User requested shutdown...");
    if (start_draining(db, given)) {
        wait_begin_claimed(client);
        VECTOR_PUSH(&waiting_clients, client);
        return STATUS_OK;
    }
    try_to_finish(db, given);
    if (db_uses_token(db)) cancel_shutdown();
    return reply_error(reply, failed);
}

static const char *const signal_words[] = {"nosave", "save", "now", "force", "safe", "failover"};

static const char *parse_options(struct slice text, _Atomic unsigned *options) {
    unsigned bits = 0;
    do {
        struct slice word = slice_split(&text, ' ');
        int option = 0;
        while (option < ABORT && !slice_is(word, signal_words[option])) option++;
        if (option < ABORT)
            bits |= 1U << option;
        else if (!slice_is(word, "default"))
            return "argument(s) must be one of the following: default, save, nosave, now, force, "
                   "safe, failover";
    } while (text.size);
    if (bits & 1U << SAVE && bits & 1U << NOSAVE)
        return "shutdown options SAVE and NOSAVE can't be used simultaneously";
    *options = bits;
    return NULL;
}

static void format_options(unsigned bits, struct buffer *out) {
    if (!bits) buffer_append(out, S("default"));
    for (int option = 0; option < ABORT; option++)
        if (bits >> option & 1)
            buffer_printf(out, "%s%s", signal_words[option], bits >> (option + 1) ? " " : "");
}

static const char *parse_sigint(struct slice text) { return parse_options(text, &on_interrupt); }
static const char *parse_sigterm(struct slice text) { return parse_options(text, &on_termination); }
static void format_sigint(struct buffer *out) { format_options(on_interrupt, out); }
static void format_sigterm(struct buffer *out) { format_options(on_termination, out); }

// clang-format off
const struct setting shutdown_settings[] = {
    {"shutdown-on-sigint", SETTING_CUSTOM, .parse = parse_sigint, .format = format_sigint,
     .flags = SETTING_MANY_WORDS, .summary = "The options of SHUTDOWN that SIGINT stands for."},
    {"shutdown-on-sigterm", SETTING_CUSTOM, .parse = parse_sigterm, .format = format_sigterm,
     .flags = SETTING_MANY_WORDS, .summary = "The options of SHUTDOWN that SIGTERM stands for."},
    {0},
};

const struct command shutdown_commands[] = {
    {"shutdown", .run_for_client = cmd_shutdown, .arity = -1,
     .flags = CMD_ADMIN | CMD_NO_SCRIPT | CMD_ANY_STATE | CMD_NO_MULTI | CMD_ALLOW_BUSY,
     .needs_token_with = unless_busy,
     .syntax = "[NOSAVE | SAVE] [NOW] [FORCE] [SAFE] [FAILOVER] [ABORT]",
     .summary = "Stops the server, first saving a snapshot if there are save rules."},
    {0},
};
// clang-format on
