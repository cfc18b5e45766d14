/* request.h: one parsed command, on its way to be run. */
#pragma once
#include "engine/registry/registry.h"
#include "structures/tables/table.h"

struct request {
    const struct slice *words;
    size_t count;                        /* At least 1. */
    const struct known_command *command; /* NULL if there is no such command. */
    uint64_t key_hash;                   /* Of the command's lone key, if the arity is right. */
    struct lookup_hint hint;             /* Of that key's entry, if a prefetch has left one. */
};
