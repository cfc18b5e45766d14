/* registry.h: every command that the server knows.
 * Threads: register before the workers start. After that it is only read. */
#pragma once
#include "engine/registry/command.h"

enum { MAX_COMMANDS = 512 }; /* Counting subcommands. */

struct known_command {
    struct command row;
    unsigned id;
    char full_name[40]; /* "get" or "client|list". */
    const char *group;
    unsigned categories; /* Those of the row and those that its flags imply. */
    uint8_t lone_key;    /* The key's position, if there is always exactly one. */
    const struct known_command *parent;
    VECTOR(struct known_command *) children;
};

void registry_add(const char *group, const struct command *rows);

/* Adds a table that is defined beside its handlers, and so needs no header. */
#define REGISTER_COMMANDS(group, table)                                                            \
    do {                                                                                           \
        extern const struct command table[];                                                       \
        registry_add(group, table);                                                                \
    } while (0)

/* Clients must then use the new name, or if it is empty cannot call the command. The server itself
 * knows it by both. Returns NULL, or why not. */
const char *registry_rename(struct slice old_name, struct slice new_name);

unsigned registry_count(void);
const struct known_command *registry_at(unsigned id);

/* These ignore letter case, and return NULL for an unknown name. */
const struct known_command *registry_find(struct slice name);
const struct known_command *registry_find_child(const struct known_command *parent,
                                                struct slice name);
const struct known_command *registry_find_full(struct slice full_name);

/* The command or subcommand that these words call: a client's, or those of a log or a master. */
const struct known_command *registry_resolve(const struct slice *words, size_t count);
const struct known_command *registry_resolve_logged(const struct slice *words, size_t count);

static inline bool command_arity_allows(const struct known_command *command, size_t count) {
    int arity = command->row.arity;
    return arity > 0 ? count == (size_t)arity : count >= (size_t)-arity;
}

/* Only EVAL, FCALL and their kin have this flag. */
static inline bool command_runs_script(const struct known_command *command) {
    return command->row.flags & CMD_SKIP_MONITOR;
}

/* Appends the keys among words whose arity is right. If a count of keys makes no sense, appends
 * those that it might mean and returns false. */
bool command_find_keys(const struct known_command *command, const struct slice *words, size_t count,
                       key_vector *keys);

bool command_needs_token(const struct known_command *command, const struct slice *words,
                         size_t count);
