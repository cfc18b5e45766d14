/* COMMAND: the command table, as clients may ask about it. */
#include "engine/registry/registry.h"
#include "engine/request/plan.h"
#include "server/reference/command_docs.h"
#include "server/reference/command_info.h"
#include "text/glob.h"

/* Describes each top-level command, and returns how many there are. */
static size_t describe_all(struct reply *reply,
                           void (*describe)(struct reply *, const struct known_command *)) {
    size_t count = 0;
    for (unsigned id = 0; id < registry_count(); id++) {
        if (registry_at(id)->parent || registry_is_withdrawn(registry_at(id))) continue;
        if (describe) describe(reply, registry_at(id));
        count++;
    }
    return count;
}

static enum status cmd_count(struct db *db, struct args *args, struct reply *reply) {
    return reply_count(reply, describe_all(reply, NULL));
}

static enum status cmd_info(struct db *db, struct args *args, struct reply *reply) {
    size_t mark = reply_mark(reply);
    if (!args_more(args))
        return reply_array_at(reply, mark, describe_all(reply, command_reply_info));
    reply_array(reply, args_left(args));
    while (args_more(args)) {
        const struct known_command *command = registry_resolve_full(args_next(args));
        if (command)
            command_reply_info(reply, command);
        else
            reply_null(reply);
    }
    return STATUS_OK;
}

static enum status cmd_docs(struct db *db, struct args *args, struct reply *reply) {
    size_t mark = reply_mark(reply),
           count = args_more(args) ? 0 : describe_all(reply, command_reply_docs);
    while (args_more(args)) {
        const struct known_command *command = registry_resolve_full(args_next(args));
        if (command) command_reply_docs(reply, command), count++;
    }
    return reply_map_at(reply, mark, count);
}

static bool is_in_category(const struct known_command *command, struct slice name) {
    return command->categories & acl_category_named(name);
}

static enum status cmd_list(struct db *db, struct args *args, struct reply *reply) {
    enum { BY_MODULE, BY_CATEGORY, BY_PATTERN } filter = BY_PATTERN;
    struct slice wanted = S("*");
    if (args_take_with(args, "FILTERBY", 2)) {
        int picked = ARGS_PICK(args, "MODULE", "ACLCAT", "PATTERN");
        if (picked < 0) return ERR_SYNTAX;
        filter = picked;
        wanted = args_next(args);
    }
    if (!args_finish(args)) return args_error(args);
    if (filter == BY_PATTERN && !glob_is_affordable(wanted)) return ERR_COSTLY_PATTERN;

    size_t mark = reply_mark(reply), count = 0;
    for (unsigned id = 0; id < registry_count(); id++) {
        const struct known_command *command = registry_at(id);
        if (registry_is_withdrawn(command)) continue;
        if (filter == BY_MODULE ? command->module && slice_equal(wanted, slice_of(command->module))
            : filter == BY_CATEGORY ? is_in_category(command, wanted)
                                    : glob_match_any_case(wanted, slice_of(command->full_name)))
            reply_text(reply, command->full_name), count++;
    }
    return reply_array_at(reply, mark, count);
}

static enum status reply_keys(struct args *args, struct reply *reply, bool with_uses) {
    size_t count = args_left(args);
    const struct slice *words = args_many(args, count);
    const struct known_command *command = registry_resolve(words, count);
    if (!command) return reply_error(reply, "ERR Invalid command specified");
    const struct command *row = &command->row;
    if (!row->find_keys && (!row->keys[0].first || row->keys[0].use & KEY_NOT_KEY))
        return reply_error(reply, "ERR The command has no key arguments");
    if (!command_arity_allows(command, count))
        return reply_error(reply, "ERR Invalid number of arguments specified for command");

    struct plan plan = {0};
    plan_make(&plan, &(struct request){words, count, command});
    size_t key_count = plan.is_malformed ? 0 : plan.keys.count;
    bool valid = key_count > 0 || row->flags & CMD_NO_MANDATORY_KEYS;
    if (valid) reply_array(reply, key_count);
    for (size_t i = 0; i < key_count; i++) {
        if (with_uses) reply_array(reply, 2);
        reply_string(reply, plan.keys.items[i].key.bytes);
        if (with_uses) command_reply_key_use(reply, plan.keys.items[i].use);
    }
    plan_free(&plan);
    return valid ? STATUS_OK : reply_error(reply, "ERR Invalid arguments specified for command");
}

static enum status cmd_getkeys(struct db *db, struct args *args, struct reply *reply) {
    return reply_keys(args, reply, false);
}

static enum status cmd_getkeysandflags(struct db *db, struct args *args, struct reply *reply) {
    return reply_keys(args, reply, true);
}

#define CATALOG_ROW .flags = CMD_ANY_STATE, .acl = ACL_CONNECTION

// clang-format off
static const struct command subcommands[] = {
    {"count", cmd_count, .arity = 2, CATALOG_ROW, .summary = "Counts the commands."},
    {"list", cmd_list, .arity = -2, CATALOG_ROW,
     .syntax = "[FILTERBY <MODULE module-name | ACLCAT category | PATTERN pattern>]",
     .summary = "Lists the names of commands."},
    {"info", cmd_info, .arity = -2, CATALOG_ROW, .syntax = "[command-name ...]",
     .summary = "Gives commands' arity, flags, key positions, categories and tips."},
    {"docs", cmd_docs, .arity = -2, CATALOG_ROW, .syntax = "[command-name ...]",
     .summary = "Gives commands' summaries, history and arguments."},
    {"getkeys", cmd_getkeys, .arity = -3, CATALOG_ROW, .syntax = "command [arg ...]",
     .summary = "Picks out the keys in a command."},
    {"getkeysandflags", cmd_getkeysandflags, .arity = -3, CATALOG_ROW,
     .syntax = "command [arg ...]",
     .summary = "Picks out the keys in a command, with what it does to each."},
    {0},
};

const struct command catalog_commands[] = {
    {"command", cmd_info, .arity = -1, CATALOG_ROW, .subcommands = subcommands,
     .summary = "Describes the server's commands."},
    {0},
};
// clang-format on
