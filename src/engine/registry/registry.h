/* registry.h: every command that the server knows.
 * Threads: register before the workers start. After that it is only read. */
#pragma once
#include "engine/registry/command.h"
#include "types/type.h"

enum { MAX_COMMANDS = 1024 /* Counting subcommands. */, MAX_ACL_CATEGORIES = 64 };

struct known_command {
    struct command row;
    unsigned id;
    char full_name[40];         /* "get" or "client|list". */
    const char *group, *module; /* As in its type's descriptor. */
    uint64_t categories;        /* Those of the row, and those that its flags and its type imply. */
    bool prefetches_value;      /* Its type can say what to fetch inside a value. */
    bool is_pure_read;          /* It changes no key, so it can share its shards. */
    bool is_withdrawn;          /* Ask registry_is_withdrawn, which covers subcommands. */
    uint8_t lone_key;           /* The key's position, if a request may have exactly one. */
    enum { ALWAYS_LONE, LONE_IF_LAST, LONE_IF_COUNT_IS_ONE } loneness;
    const struct known_command *parent;
    VECTOR(struct known_command *) children;
};

void registry_add(const char *group, const struct command *rows);
void registry_add_type(struct type_descriptor *type); /* With its commands and settings. */

/* Adds a table that is defined beside its handlers, and so needs no header. */
#define REGISTER_COMMANDS(group, table)                                                            \
    do {                                                                                           \
        extern const struct command table[];                                                       \
        registry_add(group, table);                                                                \
    } while (0)

/* Clients must then use the new name, or if it is empty cannot call the command, which is then
 * withdrawn. The old name is free for another. Returns NULL, or why not. */
const char *registry_rename(struct slice old_name, struct slice new_name);
bool registry_is_withdrawn(const struct known_command *command);

unsigned registry_count(void);
const struct known_command *registry_at(unsigned id);

/* These ignore letter case, and return NULL for an unknown name. They know a renamed command by its
 * original name, and by its new one unless that was another's. */
const struct known_command *registry_find(struct slice name);
const struct known_command *registry_find_child(const struct known_command *parent,
                                                struct slice name);
const struct known_command *registry_find_full(struct slice full_name);

/* The command or subcommand that a client calls by these words, or means by "client|list". */
const struct known_command *registry_resolve(const struct slice *words, size_t count);
const struct known_command *registry_resolve_full(struct slice full_name);
/* A log or a master may also use a command's original name, unless another has taken it. */
const struct known_command *registry_resolve_logged(const struct slice *words, size_t count);

#define ARITY_ERROR "ERR wrong number of arguments for '%s' command"

static inline bool command_arity_allows(const struct known_command *command, size_t count) {
    int arity = command->row.arity;
    return arity > 0 ? count == (size_t)arity : count >= (size_t)-arity;
}

const char *const *acl_category_names(void);    /* By bit, ending with NULL. */
uint64_t acl_category_named(struct slice name); /* Its bit, or 0. */
