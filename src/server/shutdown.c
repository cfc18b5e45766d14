#include "server/shutdown.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/log.h"
#include "engine/command.h"
#include "engine/gates.h"
#include "store/locks.h"

enum { TOKEN_POLL_US = 1000 };

/* The locks are never released, so no write is acknowledged after this begins. A busy script cannot
 * be waited for, and has acknowledged nothing. */
static _Noreturn void finish(struct db *db) {
    if (db_is_roaming(db)) db_lock_all(db);
    log_write(LOG_WARNING, "Cinnabar is now ready to exit, bye bye...");
    exit(EXIT_SUCCESS);
}

void shutdown_on_signal(void) {
    struct db *db = db_create();
    while (!db_try_roam(db) && !gate_is_closed(GATE_BUSY)) usleep(TOKEN_POLL_US);
    finish(db);
}

static bool unless_busy(const struct slice *words, size_t count) {
    return !gate_is_closed(GATE_BUSY);
}

static enum status cmd_shutdown(struct db *db, struct args *args, struct reply *reply) {
    enum { NOSAVE, SAVE, NOW, FORCE, ABORT, OPTION_COUNT };
    bool given[OPTION_COUNT] = {false};
    for (int option; (option = ARGS_PICK(args, "NOSAVE", "SAVE", "NOW", "FORCE", "ABORT")) >= 0;)
        given[option] = true;
    if (!args_finish(args) || (given[SAVE] && given[NOSAVE]) ||
        (given[ABORT] && (given[NOSAVE] || given[SAVE] || given[NOW] || given[FORCE])))
        return ERR_SYNTAX;
    if (given[ABORT]) return reply_error(reply, "ERR No shutdown in progress.");
    if (!db_is_roaming(db) && !given[NOSAVE])
        return reply_error(reply, "BUSY Redis is busy running a script. You can only call SCRIPT "
                                  "KILL or SHUTDOWN NOSAVE.");
    if (given[SAVE]) return reply_error(reply, "ERR this version cannot save snapshots");
    log_write(LOG_WARNING, "User requested shutdown...");
    finish(db);
}

// clang-format off
const struct command shutdown_commands[] = {
    {"shutdown", cmd_shutdown, .arity = -1,
     .flags = CMD_ADMIN | CMD_NO_SCRIPT | CMD_ANY_STATE | CMD_NO_MULTI | CMD_ALLOW_BUSY,
     .roams_with = unless_busy,
     .syntax = "[NOSAVE | SAVE] [NOW] [FORCE] [ABORT]", .summary = "Stops the server."},
    {0},
};
// clang-format on
