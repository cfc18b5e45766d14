/* COMMAND: the command table, as clients may ask about it. */
#include "engine/registry/registry.h"
#include "engine/request/plan.h"
#include "server/admin/syntax.h"
#include "text/glob.h"

static const char *const flag_names[] = {"write",
                                         "readonly",
                                         "denyoom",
                                         "admin",
                                         "pubsub",
                                         "noscript",
                                         "blocking",
                                         "loading",
                                         "stale",
                                         "skip_monitor",
                                         "skip_slowlog",
                                         "fast",
                                         "no_auth",
                                         "no_mandatory_keys",
                                         "no_async_loading",
                                         "no_multi",
                                         "allow_busy",
                                         NULL};

static const char *const key_use_names[] = {
    "RO",     "RW",     "OW",      "RM",         "access",         "update",
    "insert", "delete", "not_key", "incomplete", "variable_flags", NULL};

/* Writes the names of the bits that are set, and returns how many. */
static size_t reply_bit_names(struct reply *reply, uint64_t bits, const char *prefix,
                              const char *const names[]) {
    size_t count = 0;
    for (unsigned i = 0; names[i]; i++) {
        if (!(bits >> i & 1)) continue;
        buffer_printf(&reply->bytes, "+%s%s\r\n", prefix, names[i]);
        count++;
    }
    return count;
}

static void reply_bit_set(struct reply *reply, uint64_t bits, const char *prefix,
                          const char *const names[]) {
    size_t mark = reply_mark(reply);
    reply_set_at(reply, mark, reply_bit_names(reply, bits, prefix, names));
}

static size_t spec_count(const struct command *row) {
    size_t count = 0;
    while (count < COUNT_OF(row->keys) && row->keys[count].use) count++;
    return count;
}

/* COMMAND INFO's legacy first key, last key and step, which cover only keys at fixed positions. */
static struct key_spec fixed_range(const struct command *row) {
    struct key_spec range = row->keys[0], second = row->keys[1];
    if (range.counted || range.keyword) return (struct key_spec){0};
    if (second.first && !second.counted && second.first == range.last + 1) range.last = second.last;
    return range;
}

static bool has_movable_keys(const struct command *row) {
    return row->keys[0].counted || row->keys[1].counted ||
           (row->find_keys && !(row->keys[0].use & KEY_VARIABLE_FLAGS));
}

static void reply_int_field(struct reply *reply, const char *name, int64_t value) {
    reply_text(reply, name);
    reply_int(reply, value);
}

static void reply_search_head(struct reply *reply, const char *step, const char *type,
                              size_t fields) {
    reply_text(reply, step), reply_map(reply, 2);
    reply_text(reply, "type"), reply_text(reply, type);
    reply_text(reply, "spec"), reply_map(reply, fields);
}

static void reply_key_spec(struct reply *reply, const struct key_spec *spec) {
    reply_map(reply, 3);
    reply_text(reply, "flags"), reply_bit_set(reply, spec->use, "", key_use_names);
    if (!spec->first) {
        reply_search_head(reply, "begin_search", "unknown", 0);
        reply_search_head(reply, "find_keys", "unknown", 0);
        return;
    }
    if (spec->keyword) {
        reply_search_head(reply, "begin_search", "keyword", 2);
        reply_text(reply, "keyword"), reply_text(reply, spec->keyword);
        reply_int_field(reply, "startfrom", spec->first);
    } else {
        reply_search_head(reply, "begin_search", "index", 1);
        reply_int_field(reply, "index", spec->first);
    }
    reply_search_head(reply, "find_keys", spec->counted ? "keynum" : "range", 3);
    if (spec->counted) {
        reply_int_field(reply, "keynumidx", 0);
        reply_int_field(reply, "firstkey", 1);
        reply_int_field(reply, "keystep", spec->step);
    } else {
        reply_int_field(reply, "lastkey", spec->last < 0 ? spec->last : spec->last - spec->first);
        reply_int_field(reply, "keystep", spec->step);
        reply_int_field(reply, "limit", spec->keyword && spec->first > 0 && spec->last < 0 ? 2 : 0);
    }
}

static void reply_info(struct reply *reply, const struct known_command *command) {
    const struct command *row = &command->row;
    reply_array(reply, 10);
    reply_text(reply, command->full_name);
    reply_int(reply, row->arity);

    size_t mark = reply_mark(reply), flags = reply_bit_names(reply, row->flags, "", flag_names);
    if (has_movable_keys(row)) reply_simple(reply, "movablekeys"), flags++;
    reply_set_at(reply, mark, flags);

    struct key_spec range = fixed_range(row);
    reply_int(reply, range.first), reply_int(reply, range.last), reply_int(reply, range.step);
    reply_bit_set(reply, command->categories, "@", acl_category_names());
    reply_set(reply, 0); /* Tips, which are for cluster clients. */
    reply_set(reply, spec_count(row));
    for (size_t i = 0; i < spec_count(row); i++) reply_key_spec(reply, &row->keys[i]);
    (command->children.count ? reply_array : reply_set)(reply, command->children.count);
    for (size_t i = 0; i < command->children.count; i++)
        reply_info(reply, command->children.items[i]);
}

static void reply_docs(struct reply *reply, const struct known_command *command) {
    const struct command *row = &command->row;
    size_t children = command->children.count;
    reply_text(reply, command->full_name);
    reply_map(reply, 2U + (row->syntax != NULL) + (children > 0));
    reply_text(reply, "summary"), reply_text(reply, row->summary);
    reply_text(reply, "group"), reply_text(reply, command->group);
    if (row->syntax) reply_text(reply, "arguments"), syntax_reply_arguments(reply, row->syntax);
    if (children) reply_text(reply, "subcommands"), reply_map(reply, children);
    for (size_t i = 0; i < children; i++) reply_docs(reply, command->children.items[i]);
}

/* Describes each top-level command, and returns how many there are. */
static size_t describe_all(struct reply *reply,
                           void (*describe)(struct reply *, const struct known_command *)) {
    size_t count = 0;
    for (unsigned id = 0; id < registry_count(); id++) {
        if (registry_at(id)->parent) continue;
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
    if (!args_more(args)) return reply_array_at(reply, mark, describe_all(reply, reply_info));
    reply_array(reply, args_left(args));
    while (args_more(args)) {
        const struct known_command *command = registry_find_full(args_next(args));
        if (command)
            reply_info(reply, command);
        else
            reply_null(reply);
    }
    return STATUS_OK;
}

static enum status cmd_docs(struct db *db, struct args *args, struct reply *reply) {
    size_t mark = reply_mark(reply), count = args_more(args) ? 0 : describe_all(reply, reply_docs);
    while (args_more(args)) {
        const struct known_command *command = registry_find_full(args_next(args));
        if (command) reply_docs(reply, command), count++;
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
    for (unsigned id = 0; id < registry_count() && filter != BY_MODULE; id++) {
        const struct known_command *command = registry_at(id);
        if (filter == BY_CATEGORY ? is_in_category(command, wanted)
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
        if (with_uses) reply_bit_set(reply, plan.keys.items[i].use, "", key_use_names);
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
     .summary = "Gives commands' arity, flags, key positions and categories."},
    {"docs", cmd_docs, .arity = -2, CATALOG_ROW, .syntax = "[command-name ...]",
     .summary = "Gives commands' summaries and arguments."},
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
