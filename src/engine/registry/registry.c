#include "engine/registry/registry.h"

#include <stdio.h>

#include "settings/settings.h"

enum { INDEX_SIZE = 2 * MAX_COMMANDS, LONGEST_NAME = 256, MOST_NEW_NAMES = MAX_COMMANDS - 1 };

static const char *category_names[MAX_ACL_CATEGORIES + 1] = {
    "keyspace", "read",   "write",       "set",       "sortedset",  "list",        "hash",
    "string",   "bitmap", "hyperloglog", "geo",       "stream",     "pubsub",      "admin",
    "fast",     "slow",   "blocking",    "dangerous", "connection", "transaction", "scripting"};

static struct known_command commands[MAX_COMMANDS];
static unsigned command_count;

/* Open addressing, for the names of top-level commands. Only `rename-command` makes a name's two
 * commands differ, or leaves it without either. */
static struct place {
    const char *name;
    struct known_command *called; /* What a client gets by this name. */
    struct known_command *original;
    uint64_t tag;
} by_name[INDEX_SIZE];

enum { LONGEST_TAGGED = sizeof(uint64_t) - 1 };
#define GOLDEN_RATIO UINT64_C(0x9e3779b97f4a7c15)

/* A name's size and last seven bytes as one number, in lower case. Short names with one tag are
 * equal. */
static uint64_t tag_of(struct slice name) {
    const uint64_t each = UINT64_MAX / 0xff;
    uint64_t bytes = 0;
    for (size_t i = 0; i < name.size; i++) bytes = bytes << 8 | (uint8_t)name.data[i];
    uint64_t low = bytes & each * 0x7f;
    uint64_t capitals = (low + each * (0x80 - 'A')) & ~(low + each * (0x7f - 'Z')) & ~bytes;
    return (bytes | (capitals & each * 0x80) >> 2) << 8 | (uint8_t)name.size;
}

/* The place of a name in the index, or the free one where it would go. */
static struct place *place_of(struct slice name) {
    uint64_t tag = tag_of(name);
    for (size_t at = tag * GOLDEN_RATIO >> 48;; at++) {
        struct place *place = &by_name[at % INDEX_SIZE];
        if (LIKELY(place->tag == tag) && name.size <= LONGEST_TAGGED) return place;
        if (!place->name || (place->tag == tag && slice_is(name, place->name))) return place;
    }
}

const char *const *acl_category_names(void) { return category_names; }

uint64_t acl_category_named(struct slice name) {
    for (unsigned bit = 0; category_names[bit]; bit++)
        if (slice_is(name, category_names[bit])) return UINT64_C(1) << bit;
    return 0;
}

static uint64_t include_category(const char *name) {
    unsigned bit = 0;
    while (category_names[bit] && strcmp(category_names[bit], name) != 0) bit++;
    REQUIRE(bit < MAX_ACL_CATEGORIES);
    category_names[bit] = name;
    return UINT64_C(1) << bit;
}

/* What some rows have in common. */
struct family {
    const char *group;
    uint64_t category;
    bool prefetches_value;
    const char *module;
};

static unsigned categories_of(const struct command *row) {
    unsigned acl = row->acl, flags = row->flags;
    if (flags & CMD_WRITE) acl |= ACL_WRITE;
    if (flags & CMD_READONLY && !(flags & CMD_RUNS_SCRIPT)) acl |= ACL_READ;
    if (flags & CMD_ADMIN) acl |= ACL_ADMIN | ACL_DANGEROUS;
    if (flags & CMD_PUBSUB) acl |= ACL_PUBSUB;
    if (flags & CMD_BLOCKING) acl |= ACL_BLOCKING;
    return acl | (flags & CMD_FAST ? ACL_FAST : ACL_SLOW);
}

static void describe_lone_key(struct known_command *command) {
    const struct command *row = &command->row;
    const struct key_spec *spec = row->keys;
    bool is_single = spec->last == spec->first;
    if (spec[1].use || spec->use & KEY_NOT_KEY || row->flags & CMD_NEEDS_TOKEN ||
        (row->needs_token_with && !row->further_keys))
        return;
    if (!is_single && (row->find_keys || !(spec->counted || spec->last == -1))) return;
    command->lone_key = (uint8_t)(spec->first + spec->counted);
    command->loneness = is_single       ? ALWAYS_LONE
                        : spec->counted ? LONE_IF_COUNT_IS_ONE
                                        : LONE_IF_LAST;
}

/* PFCOUNT is read-only to clients, but keeps its answer in the key. */
static bool is_pure_read(const struct command *row) {
    return (row->flags & (CMD_READONLY | CMD_MAY_REPLICATE | CMD_RUNS_SCRIPT)) == CMD_READONLY;
}

static struct known_command *add_row(struct family family, const struct command *row,
                                     struct known_command *parent) {
    REQUIRE(command_count < MAX_COMMANDS && row->summary);
    REQUIRE(!(row->further_keys && row->flags & CMD_BLOCKING));
    struct known_command *command = &commands[command_count];
    *command = (struct known_command){.row = *row,
                                      .id = command_count++,
                                      .group = family.group,
                                      .module = family.module,
                                      .categories = categories_of(row) |
                                                    (row->subcommands ? 0 : family.category),
                                      .prefetches_value = family.prefetches_value,
                                      .is_pure_read = is_pure_read(row),
                                      .parent = parent};
    describe_lone_key(command);
    snprintf(command->full_name, sizeof command->full_name, "%s%s%s",
             parent ? parent->row.name : "", parent ? "|" : "", row->name);
    REQUIRE(!registry_find_full(slice_of(command->full_name)));
    if (parent)
        VECTOR_PUSH(&parent->children, command);
    else
        *place_of(slice_of(row->name)) =
            (struct place){command->full_name, command, command, tag_of(slice_of(row->name))};
    return command;
}

static void reply_help_line(struct reply *reply, const char *name, const char *syntax) {
    struct buffer line = {0};
    buffer_append_upper(&line, slice_of(name));
    if (syntax) buffer_printf(&line, " %s", syntax);
    reply_simple(reply, buffer_text(&line));
    buffer_free(&line);
}

static enum status cmd_help(struct db *db, struct args *args, struct reply *reply) {
    const struct known_command *parent = registry_find_full(slice_of(args->command))->parent;
    reply_array(reply, 1 + 2 * parent->children.count);
    reply_help_line(reply, parent->row.name,
                    "<subcommand> [<arg> [value] [opt] ...]. Subcommands are:");
    for (size_t i = 1; i <= parent->children.count; i++) { /* HELP itself goes last. */
        const struct command *row = &parent->children.items[i % parent->children.count]->row;
        reply_help_line(reply, row->name, row->syntax);
        reply_help_line(reply, "   ", row->summary);
    }
    return STATUS_OK;
}

static void add_subcommands(struct family family, struct known_command *parent) {
    const struct command *rows = parent->row.subcommands;
    add_row(family,
            &(struct command){"help", cmd_help, .arity = 2, .flags = CMD_ANY_STATE,
                              .acl = rows->acl, .summary = "Lists the subcommands."},
            parent);
    for (const struct command *row = rows; row->name; row++) add_row(family, row, parent);
}

static void add_rows(struct family family, const struct command *rows) {
    for (const struct command *row = rows; row->name; row++) {
        struct known_command *parent =
            row->parent ? place_of(slice_of(row->parent))->original : NULL;
        struct known_command *command = add_row(family, row, parent);
        if (row->subcommands) add_subcommands(family, command);
    }
}

void registry_add(const char *group, const struct command *rows) {
    add_rows((struct family){group}, rows);
}

void registry_add_type(struct type_descriptor *type) {
    type_add(type);
    struct family family = {type->group, include_category(type->acl_category), type->ops->prefetch,
                            type->module};
    for (const struct command *const *rows = type->commands; *rows; rows++) add_rows(family, *rows);
    if (type->settings) settings_add(type->settings);
}

const char *registry_rename(struct slice old_name, struct slice new_name) {
    static unsigned new_names;
    struct place *old = place_of(old_name), *new = place_of(new_name);
    struct known_command *command = old->called;
    if (!command) return "there is no such command";
    if (new->called &&new != old) return "the new name belongs to a command";
    if (new_name.size > LONGEST_NAME) return "the new name is longer than 256 bytes";
    if (new_name.size && !new->name) {
        if (new_names == MOST_NEW_NAMES) return "there are more than 1023 new names";
        *new = (struct place){memory_copy_text(new_name), .tag = tag_of(new_name)};
        new_names++;
    }
    old->called = NULL;
    if (new_name.size) new->called = command;
    command->is_withdrawn = new_name.size == 0;
    return NULL;
}

bool registry_is_withdrawn(const struct known_command *command) {
    return (command->parent ? command->parent : command)->is_withdrawn;
}

unsigned registry_count(void) { return command_count; }
const struct known_command *registry_at(unsigned id) { return &commands[id]; }

const struct known_command *registry_find(struct slice name) {
    if (name.size > LONGEST_NAME) return NULL;
    const struct place *place = place_of(name);
    return place->original ? place->original : place->called;
}

const struct known_command *registry_find_child(const struct known_command *parent,
                                                struct slice name) {
    for (size_t i = 0; i < parent->children.count; i++)
        if (slice_is(name, parent->children.items[i]->row.name)) return parent->children.items[i];
    return NULL;
}

static const struct known_command *find_called(struct slice name) {
    return name.size <= LONGEST_NAME ? place_of(name)->called : NULL;
}

static const struct known_command *find_full(const struct known_command *(*find)(struct slice),
                                             struct slice full_name) {
    size_t size = full_name.size;
    struct slice name = slice_split(&full_name, '|');
    const struct known_command *command = find(name);
    return command && name.size < size ? registry_find_child(command, full_name) : command;
}

const struct known_command *registry_find_full(struct slice full_name) {
    return find_full(registry_find, full_name);
}

const struct known_command *registry_resolve_full(struct slice full_name) {
    return find_full(find_called, full_name);
}

static const struct known_command *descend(const struct known_command *command,
                                           const struct slice *words, size_t count) {
    bool has_child = command && command->children.count && count > 1;
    return has_child ? registry_find_child(command, words[1]) : command;
}

const struct known_command *registry_resolve(const struct slice *words, size_t count) {
    return descend(find_called(words[0]), words, count);
}

const struct known_command *registry_resolve_logged(const struct slice *words, size_t count) {
    const struct known_command *called = find_called(words[0]);
    return descend(LIKELY(called) ? called : registry_find(words[0]), words, count);
}
