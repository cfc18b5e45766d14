/* CONFIG GET, SET, REWRITE and RESETSTAT. */
#include "base/log.h"
#include "engine/client/client.h"
#include "engine/registry/command.h"
#include "engine/registry/info.h"
#include "server/config/config_file.h"
#include "server/config/config_rewrite.h"
#include "server/config/privileges.h"
#include "settings/settings.h"
#include "store/keyspace/lock_rules.h"
#include "store/locks/locks.h"
#include "text/glob.h"

/* The name to reply with, if a pattern matches it. Like Redis, this echoes a literal pattern in the
 * client's own letter case. */
static struct slice name_if_wanted(const char *name, bool is_hidden, const struct args *args) {
    for (size_t i = args->next; name && i < args->count; i++) {
        struct slice pattern = args->words[i];
        if (is_hidden && !glob_is_literal(pattern)) continue;
        if (glob_match_any_case(pattern, slice_of(name)))
            return glob_is_literal(pattern) ? pattern : slice_of(name);
    }
    return (struct slice){0};
}

static enum status cmd_config_get(struct db *db, struct args *args, struct reply *reply) {
    for (size_t i = args->next; i < args->count; i++)
        if (!glob_is_affordable(args->words[i])) return ERR_COSTLY_PATTERN;
    size_t mark = reply_mark(reply), found = 0;
    struct buffer value = {0};
    for (size_t i = 0; i < settings_count() * 2; i++) {
        const struct setting *setting = settings_at(i / 2);
        struct slice name = name_if_wanted(i % 2 ? setting->alias : setting->name,
                                           setting->flags & SETTING_HIDDEN, args);
        if (!name.data || setting->kind == SETTING_LINES) continue;
        value.size = 0;
        setting_format(setting, &value);
        reply_string(reply, name);
        reply_string(reply, buffer_slice(&value));
        found++;
    }
    buffer_free(&value);
    return reply_map_at(reply, mark, found);
}

struct change {
    const struct setting *setting;
    struct slice name, value;
    struct buffer old_value;
};

typedef VECTOR(struct change) change_vector;

static enum status refuse(struct reply *reply, struct slice name, const char *reason) {
    return reply_error(reply, "ERR CONFIG SET failed (possibly related to argument '%.*s') - %s",
                       SLICE_ARGS(name), reason);
}

static bool is_in_force(const struct change *change) {
    struct buffer value = {0};
    setting_format(change->setting, &value);
    bool is_same = slice_equal(buffer_slice(&value), change->value);
    buffer_free(&value);
    return is_same;
}

static enum status collect_changes(const struct client *client, struct args *args,
                                   change_vector *changes, struct reply *reply) {
    while (args_more(args)) {
        struct slice name = args_next(args);
        struct change change = {settings_find(name), name, args_next(args)};
        if (!change.setting || change.setting->kind == SETTING_LINES)
            return reply_error(reply,
                               "ERR Unknown option or number of arguments for CONFIG SET - '%.*s'",
                               SLICE_ARGS(name));
        if (change.setting->flags & SETTING_PROTECTED &&
            !client_has_privilege(client, TO_SET_PROTECTED))
            return refuse(reply, name, "can't set protected config");
        if (change.setting->flags & SETTING_FIXED) {
            if (is_in_force(&change)) continue; /* Tools send back what CONFIG GET gave them. */
            return refuse(reply, name, "can't set immutable config");
        }
        for (size_t i = 0; i < changes->count; i++)
            if (changes->items[i].setting == change.setting)
                return refuse(reply, name, "duplicate parameter");
        setting_format(change.setting, &change.old_value);
        VECTOR_PUSH(changes, change);
    }
    return STATUS_OK;
}

static enum status parse_and_apply(const change_vector *changes, struct reply *reply) {
    ASSERT(thread_holds_all());
    for (size_t i = 0; i < changes->count; i++) {
        const struct change *change = &changes->items[i];
        const char *failure = setting_parse(change->setting, change->value);
        if (failure) return refuse(reply, change->name, failure);
    }
    for (size_t i = 0; i < changes->count; i++) {
        const struct change *change = &changes->items[i];
        const char *failure = change->setting->apply ? change->setting->apply() : NULL;
        if (failure) return refuse(reply, change->name, failure);
    }
    return STATUS_OK;
}

static void roll_back(const change_vector *changes) {
    ASSERT(thread_holds_all());
    for (size_t i = 0; i < changes->count; i++)
        setting_parse(changes->items[i].setting, buffer_slice(&changes->items[i].old_value));
    for (size_t i = 0; i < changes->count; i++)
        if (changes->items[i].setting->apply) changes->items[i].setting->apply();
}

static enum status cmd_config_set(struct client *client, struct args *args, struct reply *reply) {
    if (args_left(args) % 2) return ERR_SYNTAX;
    db_lock_all(client_db(client));
    change_vector changes = {0};
    enum status status = collect_changes(client, args, &changes, reply);
    if (status == STATUS_OK) {
        status = parse_and_apply(&changes, reply);
        if (status != STATUS_OK) roll_back(&changes);
    }
    for (size_t i = 0; i < changes.count; i++) {
        if (status == STATUS_OK) config_note_if_inert(changes.items[i].setting);
        buffer_free(&changes.items[i].old_value);
    }
    VECTOR_FREE(&changes);
    return status == STATUS_OK ? reply_ok(reply) : status;
}

static enum status cmd_config_rewrite(struct db *db, struct args *args, struct reply *reply) {
    if (!*config_file_path())
        return reply_error(reply, "ERR The server is running without a config file");
    int error = config_rewrite(config_file_path());
    if (error) {
        const char *cause = strerror(error);
        log_write(LOG_WARNING, "Cannot rewrite %s: %s", config_file_path(), cause);
        return reply_error(reply, "ERR Rewriting config file: %s", cause);
    }
    log_write(LOG_NOTICE, "Rewrote %s", config_file_path());
    return reply_ok(reply);
}

static enum status cmd_config_resetstat(struct db *db, struct args *args, struct reply *reply) {
    info_reset();
    return reply_ok(reply);
}

enum { CONFIG_FLAGS = CMD_ADMIN | CMD_NO_SCRIPT | CMD_ANY_STATE | CMD_NEEDS_TOKEN };

// clang-format off
static const struct command subcommands[] = {
    {"get", cmd_config_get, .arity = -3, .flags = CONFIG_FLAGS, .syntax = "pattern [pattern ...]",
     .summary = "Gets the settings whose names match."},
    {"set", .run_for_client = cmd_config_set, .arity = -4, .flags = CONFIG_FLAGS,
     .syntax = "name value [name value ...]", .summary = "Changes settings: all of them, or none."},
    {"rewrite", cmd_config_rewrite, .arity = 2, .flags = CONFIG_FLAGS,
     .summary = "Writes the settings in force to the config file."},
    {"resetstat", cmd_config_resetstat, .arity = 2, .flags = CONFIG_FLAGS,
     .summary = "Sets INFO's counters back to zero."},
    {0},
};

const struct command config_commands[] = {
    {"config", .arity = -2, .subcommands = subcommands, .summary = "Reads and changes settings."},
    {0},
};
// clang-format on
