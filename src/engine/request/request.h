/* request.h: one parsed command, on its way to be run. */
#pragma once
#include "engine/registry/registry.h"
#include "store/keyspace/key.h"
#include "structures/tables/table.h"

struct request {
    const struct slice *words;
    size_t count;                        /* At least 1. */
    const struct known_command *command; /* NULL if there is no such command. */

    /* Optional. These spare a command that has exactly one key the making of a plan. */
    struct key lone_key;
    struct lookup_hint hint; /* Where a prefetch saw that key's entry. */
};

static inline bool request_has_lone_key(const struct request *request) {
    return request->lone_key.bytes.data;
}

static inline bool names_one_key(const struct request *request) {
    const struct known_command *command = request->command;
    if (!command || !command->lone_key || command->lone_key >= request->count) return false;
    if (LIKELY(command->loneness == ALWAYS_LONE)) return true;
    return command->loneness == LONE_IF_LAST
               ? request->count == command->lone_key + 1U
               : slice_equal(request->words[command->lone_key - 1], S("1"));
}

static inline void request_set_command(struct request *request,
                                       const struct known_command *command) {
    request->command = command;
    if (names_one_key(request))
        request->lone_key = key_make(request->words[command->lone_key]);
    else
        request->lone_key.bytes.data = NULL;
}
