#include "commands/common/multi_pop.h"

#include "engine/keywatch/key_blocking.h"

static size_t args_positive(struct args *args, const char *message) {
    return (size_t)args_int_in(args, 1, INT64_MAX, message);
}

struct multi_pop args_multi_pop(struct args *args, const char *first_side,
                                const char *second_side) {
    struct multi_pop pop = {.count = 1};
    pop.key_count = args_positive(args, "ERR numkeys should be greater than 0");
    pop.keys = args_many(args, pop.key_count);
    pop.side = ARGS_PICK(args, first_side, second_side);
    if (pop.side < 0) args_reject(args, ERR_SYNTAX);
    if (args_take_with(args, "COUNT", 1))
        pop.count = args_positive(args, "ERR count should be greater than 0");
    args_finish(args);
    return pop;
}

struct multi_pop args_blocking_multi_pop(struct args *args, const char *first_side,
                                         const char *second_side, int64_t now_ms) {
    size_t timeout_at = args->next++; /* Redis checks the timeout last. */
    struct multi_pop pop = args_multi_pop(args, first_side, second_side);
    args->next = timeout_at;
    pop.blocks = true;
    pop.timeout_ms = args_timeout_seconds(args, now_ms);
    return pop;
}

struct multi_pop args_blocking_pop(struct args *args, int side, int64_t now_ms) {
    struct multi_pop pop = {.key_count = args_left(args) - 1, .side = side, .blocks = true};
    pop.keys = args_many(args, pop.key_count);
    pop.timeout_ms = args_timeout_seconds(args, now_ms);
    return pop;
}

enum status multi_pop_run(struct db *db, struct args *args, struct reply *reply,
                          struct multi_pop pop, enum value_type type, popper *pop_from) {
    if (args_error(args)) return args_error(args);
    for (size_t i = 0; i < pop.key_count; i++) {
        if (!blocking_considers(db, args, pop.keys[i])) continue;
        struct edit edit;
        if (!db_edit_value(db, pop.keys[i], type, &edit)) return ERR_WRONG_TYPE;
        if (edit_key_existed(&edit)) return pop_from(&edit, &pop, reply);
    }
    if (!pop.blocks || !args->blocker) return reply_null_array(reply);
    return block_on_keys(args, &(struct key_wait){pop.keys, pop.key_count, type, pop.timeout_ms});
}
