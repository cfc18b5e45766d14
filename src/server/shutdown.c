#include "server/shutdown.h"

#include <stdlib.h>

#include "base/log.h"
#include "engine/client.h"
#include "engine/gates.h"
#include "persistence/aof.h"
#include "persistence/dump_file.h"
#include "replication/replication.h"
#include "store/locks.h"

enum option { NOSAVE, SAVE, NOW, FORCE, ABORT, OPTION_COUNT };

static atomic_bool signalled, is_draining;

/* Of the shutdown that waits for replicas. The token guards them. */
static bool drain_options[OPTION_COUNT];
static VECTOR(struct client *) waiting_clients;

static const char failed[] = "ERR Errors trying to SHUTDOWN. Check logs.";
static const char busy[] =
    "BUSY Redis is busy running a script. You can only call SCRIPT KILL or SHUTDOWN NOSAVE.";

static bool wants_snapshot(const bool given[OPTION_COUNT]) {
    if (given[NOSAVE] || loading_is_under_way()) return false; /* Half a load must not be saved. */
    return given[SAVE] || dump_file_has_rules();
}

/* Returns only if the data could not be kept. The locks are held to the end, so no write is
 * acknowledged after this begins. A busy script cannot be waited for, and has acknowledged nothing.
 */
static void try_to_finish(struct db *db, const bool given[OPTION_COUNT]) {
    if (db_is_roaming(db)) db_lock_all(db);
    bool is_logged = aof_finish();
    bool is_saved = !wants_snapshot(given) || dump_file_save_last(db);
    if (!(is_logged && is_saved) && !given[FORCE]) {
        log_write(LOG_WARNING, "Not shutting down, because the data could not be saved");
        return;
    }
    log_write(LOG_WARNING, "Cinnabar is now ready to exit, bye bye...");
    exit(EXIT_SUCCESS);
}

/* Returns whether the shutdown must wait for replicas. */
static bool start_draining(struct db *db, const bool given[OPTION_COUNT]) {
    if (given[NOW] || !db_is_roaming(db) || !(is_draining || replication_begin_drain(db)))
        return false;
    memcpy(drain_options, given, sizeof drain_options);
    is_draining = true;
    return true;
}

static void carry_on(void) {
    signalled = is_draining = false;
    replication_end_drain();
    for (size_t i = 0; i < waiting_clients.count; i++) {
        struct reply reply = {0};
        reply_error(&reply, failed);
        wait_answer(waiting_clients.items[i], &reply);
    }
    VECTOR_FREE(&waiting_clients);
}

void shutdown_note_signal(void) { signalled = true; }
bool shutdown_is_wanted(void) { return signalled || is_draining; }

void shutdown_advance(struct db *db) {
    static const bool no_options[OPTION_COUNT];
    if (!db_is_roaming(db)) {
        if (signalled && !wants_snapshot(no_options)) try_to_finish(db, no_options);
        return; /* Wait for the script. */
    }
    if (is_draining ? !replication_is_drained() : start_draining(db, no_options)) return;
    try_to_finish(db, is_draining ? drain_options : no_options);
    carry_on();
}

static enum status abort_shutdown(struct db *db, struct reply *reply) {
    if (!shutdown_is_wanted()) return reply_error(reply, "ERR No shutdown in progress.");
    if (!db_is_roaming(db) && is_draining) return reply_error(reply, busy);
    signalled = false;
    if (db_is_roaming(db)) carry_on();
    log_write(LOG_NOTICE, "Shutdown manually aborted");
    return reply_ok(reply);
}

static bool unless_busy(const struct slice *words, size_t count) {
    return !gate_is_closed(GATE_BUSY);
}

static enum status cmd_shutdown(struct client *client, struct args *args, struct reply *reply) {
    struct db *db = client_db(client);
    bool given[OPTION_COUNT] = {false};
    for (int option; (option = ARGS_PICK(args, "NOSAVE", "SAVE", "NOW", "FORCE", "ABORT")) >= 0;)
        given[option] = true;
    if (!args_finish(args) || (given[SAVE] && given[NOSAVE]) ||
        (given[ABORT] && (given[NOSAVE] || given[SAVE] || given[NOW] || given[FORCE])))
        return ERR_SYNTAX;
    if (given[ABORT]) return abort_shutdown(db, reply);
    if (!db_is_roaming(db) && !given[NOSAVE]) return reply_error(reply, busy);
    log_write(LOG_WARNING, "User requested shutdown...");
    if (start_draining(db, given)) {
        wait_begin_claimed(client);
        VECTOR_PUSH(&waiting_clients, client);
        return STATUS_OK;
    }
    try_to_finish(db, given);
    if (db_is_roaming(db)) carry_on();
    return reply_error(reply, failed);
}

// clang-format off
const struct command shutdown_commands[] = {
    {"shutdown", .run_for_client = cmd_shutdown, .arity = -1,
     .flags = CMD_ADMIN | CMD_NO_SCRIPT | CMD_ANY_STATE | CMD_NO_MULTI | CMD_ALLOW_BUSY,
     .roams_with = unless_busy, .syntax = "[NOSAVE | SAVE] [NOW] [FORCE] [ABORT]",
     .summary = "Stops the server, first saving a snapshot if there are save rules."},
    {0},
};
// clang-format on
