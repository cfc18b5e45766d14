/* loadmodule and MODULE. No code is ever loaded, but a module that is built in may be asked for. */

#include "engine/registry/command.h"
#include "server/config/privileges.h"
#include "settings/settings.h"

/* A module is known by its file's name, up to the first dot. */
static const char *const built_in[] = {"redisbloom", "rebloom", "libvalkey_bloom", "libvalkeylua"};

static const struct {
    const char *argument, *setting;
} arguments[] = {
    {"ERROR_RATE", "bf-error-rate"},
    {"INITIAL_SIZE", "bf-initial-size"},
    {"EXPANSION", "bf-expansion-factor"},
};

static bool is_built_in(struct slice path) {
    struct slice name = path;
    while (path.size) name = slice_split(&path, '/');
    name = slice_split(&name, '.');
    for (size_t i = 0; i < COUNT_OF(built_in); i++)
        if (slice_is(name, built_in[i])) return true;
    return false;
}

static const char *take_argument(struct slice name, struct slice value) {
    for (size_t i = 0; i < COUNT_OF(arguments); i++)
        if (slice_is(name, arguments[i].argument))
            return setting_parse(settings_find(slice_of(arguments[i].setting)), value);
    return "the module's arguments here are ERROR_RATE, INITIAL_SIZE and EXPANSION";
}

static const char *take_module_line(const struct slice *words, size_t count) {
    if (!is_built_in(words[0]))
        return "that module is not built in, and no other can be loaded. Bloom filters are";
    if (count % 2 == 0) return "each of the module's arguments needs a value";
    const char *failure = NULL;
    for (size_t i = 1; i < count && !failure; i += 2)
        failure = take_argument(words[i], words[i + 1]);
    return failure;
}

const struct setting module_settings[] = {
    {"loadmodule", SETTING_LINES, .take_line = take_module_line,
     .summary = "Accepts a module that is built in, such as redisbloom.so, and refuses any other."},
    {0},
};

static enum status cmd_list(struct db *db, struct args *args, struct reply *reply) {
    return reply_array(reply, 0);
}

static enum status cmd_load(struct client *client, struct args *args, struct reply *reply) {
    if (!client_has_privilege(client, TO_LOAD_MODULES))
        return reply_unprivileged(reply, "MODULE", "enable-module-command");
    if (!is_built_in(args_next(args)))
        return reply_error(reply, "ERR Error loading the extension: it is not built in, and no "
                                  "other can be loaded");
    return args_more(args)
               ? reply_error(reply, "ERR That module is built in. Use CONFIG SET for its settings")
               : reply_ok(reply);
}

static enum status cmd_unload(struct client *client, struct args *args, struct reply *reply) {
    if (!client_has_privilege(client, TO_LOAD_MODULES))
        return reply_unprivileged(reply, "MODULE", "enable-module-command");
    return reply_error(reply, "ERR Error unloading module: no such module with that name");
}

enum { LOAD_FLAGS = CMD_ADMIN | CMD_NO_SCRIPT | CMD_NO_ASYNC_LOADING };

// clang-format off
static const struct command subcommands[] = {
    {"list", cmd_list, .arity = 2, .flags = CMD_ADMIN | CMD_NO_SCRIPT,
     .summary = "Lists the loaded modules: none, because Cinnabar loads none."},
    {"load", .run_for_client = cmd_load, .arity = -3, .flags = LOAD_FLAGS,
     .syntax = "path [arg ...]",
     .summary = "Accepts a module that is built in, and refuses any other."},
    {"loadex", .run_for_client = cmd_load, .arity = -3, .flags = LOAD_FLAGS,
     .syntax = "path [CONFIG name value [CONFIG name value ...]] [ARGS arg [arg ...]]",
     .summary = "Accepts a module that is built in, and refuses any other."},
    {"unload", .run_for_client = cmd_unload, .arity = 3, .flags = LOAD_FLAGS, .syntax = "name",
     .summary = "Is refused, because what is built in stays."},
    {0},
};

const struct command module_commands[] = {
    {"module", .arity = -2, .subcommands = subcommands, .summary = "Asks about modules."},
    {0},
};
// clang-format on
