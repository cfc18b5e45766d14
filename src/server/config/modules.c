/* loadmodule and MODULE. No code is ever loaded, but a module that is built in may be asked for. */
#include "server/config/modules.h"

#include <strings.h>

#include "engine/registry/command.h"
#include "engine/registry/info.h"
#include "server/config/privileges.h"
#include "settings/settings.h"

struct argument {
    const char *name, *setting;
};

static const struct argument bloom_arguments[] = {
    {"ERROR_RATE", "bf-error-rate"},
    {"INITIAL_SIZE", "bf-initial-size"},
    {"EXPANSION", "bf-expansion-factor"},
    {"CF_MAX_EXPANSIONS", "cf-max-expansions"},
    {0},
};

static const struct argument series_arguments[] = {
    {"RETENTION_POLICY", "ts-retention-policy"},
    {"DUPLICATE_POLICY", "ts-duplicate-policy"},
    {"CHUNK_SIZE_BYTES", "ts-chunk-size-bytes"},
    {"ENCODING", "ts-encoding"},
    {"CHUNK_TYPE", "ts-encoding"},
    {"IGNORE_MAX_TIME_DIFF", "ts-ignore-max-time-diff"},
    {"IGNORE_MAX_VAL_DIFF", "ts-ignore-max-val-diff"},
    {"COMPACTION_POLICY", "ts-compaction-policy"},
    {"NUM_THREADS", "ts-num-threads"},
    {"OSS_GLOBAL_PASSWORD"}, /* Nodes sign in to each other with the cluster's own secret. */
    {0},
};

static const struct module {
    const char *name; /* NULL for one that Redis does not list. */
    int version;
    const char *files; /* Their names, up to the first dot. */
    const struct argument *arguments;
} modules[] = {
    {"vectorset", 1, "vset"},
    {"bf", 80800, "redisbloom rebloom libvalkey_bloom", bloom_arguments},
    {"timeseries", 80800, "redistimeseries", series_arguments},
    {"ReJSON", 80800, "rejson librejson libjson"},
    {NULL, 0, "libvalkeylua"},
};

/* Loading */

static bool is_named(struct slice name, struct slice file) {
    return name.size == file.size && strncasecmp(name.data, file.data, name.size) == 0;
}

static const struct module *module_at(struct slice path) {
    struct slice name = path;
    while (path.size) name = slice_split(&path, '/');
    name = slice_split(&name, '.');
    for (const struct module *module = modules; module < modules + COUNT_OF(modules); module++)
        for (struct slice files = slice_of(module->files); files.size;)
            if (is_named(name, slice_split(&files, ' '))) return module;
    return NULL;
}

static const char *take_argument(const struct module *module, struct slice name,
                                 struct slice value) {
    for (const struct argument *known = module->arguments; known && known->name; known++)
        if (slice_is(name, known->name))
            return known->setting ? setting_parse(settings_find(slice_of(known->setting)), value)
                                  : NULL;
    return "the module has no such argument here. Use its settings instead";
}

static const char *take_module_line(const struct slice *words, size_t count) {
    const struct module *module = module_at(words[0]);
    if (!module)
        return "that module is not built in, and no other can be loaded. JSON, time series, "
               "Bloom filters and the other sketches are";
    if (count % 2 == 0) return "each of the module's arguments needs a value";
    const char *failure = NULL;
    for (size_t i = 1; i < count && !failure; i += 2)
        failure = take_argument(module, words[i], words[i + 1]);
    return failure;
}

const struct setting module_settings[] = {
    {"loadmodule", SETTING_LINES, .take_line = take_module_line,
     .summary = "Accepts a module that is built in, such as redisbloom.so, and refuses any other."},
    {0},
};

/* Listing */

enum status modules_reply_list(struct reply *reply) {
    size_t mark = reply_mark(reply), count = 0;
    for (; modules[count].name; count++) {
        reply_map(reply, 4);
        reply_text_field(reply, "name", modules[count].name);
        reply_int_field(reply, "ver", modules[count].version);
        reply_text_field(reply, "path", "");
        reply_text(reply, "args"), reply_array(reply, 0);
    }
    return reply_array_at(reply, mark, count);
}

static void write_modules(struct info *info) {
    for (const struct module *module = modules; module->name; module++)
        info_line(info, "module:name=%s,ver=%d,api=1,filters=0,usedby=[],using=[],options=[]",
                  module->name, module->version);
}

const struct info_part module_info[] = {{INFO_MODULES, write_modules}, {0}};

/* Commands */

static enum status cmd_list(struct db *db, struct args *args, struct reply *reply) {
    return modules_reply_list(reply);
}

static bool is_listed(struct slice name) {
    for (const struct module *module = modules; module->name; module++)
        if (slice_equal(name, slice_of(module->name))) return true;
    return false;
}

static enum status cmd_load(struct client *client, struct args *args, struct reply *reply) {
    if (!client_has_privilege(client, TO_LOAD_MODULES))
        return reply_unprivileged(reply, "MODULE", "enable-module-command");
    if (!module_at(args_next(args)))
        return reply_error(reply, "ERR Error loading the extension: it is not built in, and no "
                                  "other can be loaded");
    return args_more(args)
               ? reply_error(reply, "ERR That module is built in. Use CONFIG SET for its settings")
               : reply_ok(reply);
}

static enum status cmd_unload(struct client *client, struct args *args, struct reply *reply) {
    if (!client_has_privilege(client, TO_LOAD_MODULES))
        return reply_unprivileged(reply, "MODULE", "enable-module-command");
    return reply_error(reply, "ERR Error unloading module: %s",
                       is_listed(args_next(args)) ? "the module can't be unloaded."
                                                  : "no such module with that name");
}

enum { LOAD_FLAGS = CMD_ADMIN | CMD_NO_SCRIPT | CMD_NO_ASYNC_LOADING };

// clang-format off
static const struct command subcommands[] = {
    {"list", cmd_list, .arity = 2, .flags = CMD_ADMIN | CMD_NO_SCRIPT,
     .summary = "Lists the Redis modules that are built in."},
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
