#include "server/shutdown.h"

#include <stdlib.h>

#include "base/log.h"
#include "engine/command.h"
#include "engine/gates.h"
#include "persistence/aof.h"
#include "persistence/dump_file.h"
#include "store/locks.h"

enum option { NOSAVE, SAVE, NOW, FORCE, ABORT, OPTION_COUNT };

static atomic_bool signalled;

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

void shutdown_note_signal(void) { signalled = true; }
bool shutdown_is_wanted(void) { return signalled; }

void shutdown_for_signal(struct db *db) {
    static const bool no_options[OPTION_COUNT];
    if (!db_is_roaming(db) && wants_snapshot(no_options)) return; /* Wait for the script. */
    try_to_finish(db, no_options);
    signalled = false;
}

static bool unless_busy(const struct slice *words, size_t count) {
    return !gate_is_closed(GATE_BUSY);
}

static enum status cmd_shutdown(struct db *db, struct args *args, struct reply *reply) {
    bool given[OPTION_COUNT] = {false};
    for (int option; (option = ARGS_PICK(args, "NOSAVE", "SAVE", "NOW", "FORCE", "ABORT")) >= 0;)
        given[option] = true;
    if (!args_finish(args) || (given[SAVE] && given[NOSAVE]) ||
        (given[ABORT] && (given[NOSAVE] || given[SAVE] || given[NOW] || given[FORCE])))
        return ERR_SYNTAX;
    if (given[ABORT])
        return atomic_exchange(&signalled, false)
                   ? reply_ok(reply)
                   : reply_error(reply, "ERR No shutdown in progress.");
    if (!db_is_roaming(db) && !given[NOSAVE])
        return reply_error(reply, "BUSY Redis is busy running a script. You can only call SCRIPT "
                                  "KILL or SHUTDOWN NOSAVE.");
    log_write(LOG_WARNING, "User requested shutdown...");
    try_to_finish(db, given);
    return reply_error(reply, "ERR Errors trying to SHUTDOWN. Check logs.");
}

// clang-format off
const struct command shutdown_commands[] = {
    {"shutdown", cmd_shutdown, .arity = -1,
     .flags = CMD_ADMIN | CMD_NO_SCRIPT | CMD_ANY_STATE | CMD_NO_MULTI | CMD_ALLOW_BUSY,
     .roams_with = unless_busy, .syntax = "[NOSAVE | SAVE] [NOW] [FORCE] [ABORT]",
     .summary = "Stops the server, first saving a snapshot if there are save rules."},
    {0},
};
// clang-format on
