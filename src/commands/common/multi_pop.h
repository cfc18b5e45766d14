/* multi_pop.h: popping from the first of several keys that has anything, for lists and sorted sets,
 * at once or after waiting. */
#pragma once
#include "engine/registry/command.h"

struct multi_pop {
    const struct slice *keys;
    size_t key_count;
    int side; /* 0 for the first side, 1 for the second. */
    size_t count;
    bool blocks;
    int64_t timeout_ms;
};

/* Each reads all the words that are left. Check args_error before using the result.
 *
 *     numkeys key [key ...] <FIRST_SIDE | SECOND_SIDE> [COUNT count] */
struct multi_pop args_multi_pop(struct args *args, const char *first_side, const char *second_side);
/* The same, after a timeout. */
struct multi_pop args_blocking_multi_pop(struct args *args, const char *first_side,
                                         const char *second_side, int64_t now_ms);
/* key [key ...] timeout */
struct multi_pop args_blocking_pop(struct args *args, int side, int64_t now_ms);

/* Pops from a key that exists, commits the edit and replies. */
typedef enum status popper(struct edit *edit, const struct multi_pop *pop, struct reply *reply);

enum status multi_pop_run(struct db *db, struct args *args, struct reply *reply,
                          struct multi_pop pop, enum value_type type, popper *pop_from);
