#include "commands/multi_pop.h"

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
