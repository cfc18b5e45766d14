/* Intersections, unions and differences of sets. */
#include "engine/registry/command.h"
#include "types/set/set_sieve.h"

enum { FEW_OPERANDS = 16 };

/* The sets that some keys hold. A missing key is an empty set. */
struct operands {
    const struct set **sets;
    const struct set *few[FEW_OPERANDS]; /* Spares most commands an allocation. */
};

static void release_operands(struct operands *operands) {
    if (operands->sets != operands->few) memory_free(operands->sets);
}

/* Fails, leaving nothing to release, if a key holds another type. */
static bool read_operands(struct db *db, const struct slice *keys, size_t count,
                          struct operands *operands) {
    operands->sets =
        count <= FEW_OPERANDS ? operands->few : memory_alloc(count * sizeof(const struct set *));
    for (size_t i = 0; i < count; i++) {
        operands->sets[i] = db_read_set(db, keys[i]);
        if (operands->sets[i]) continue;
        release_operands(operands);
        return false;
    }
    return true;
}

/* An operation visits each member of its result once, and returns how many there are. */
typedef size_t operation(const struct set **sets, size_t count, set_visitor *visit, void *context);

static size_t intersect(const struct set **sets, size_t count, set_visitor *visit, void *context) {
    return set_intersect(sets, count, SIZE_MAX, visit, context);
}

static size_t unite(const struct set **sets, size_t count, set_visitor *visit, void *context) {
    /* A destination drops repeats by itself. A reply needs a set in between. */
    struct set between = {0}, *result = visit == set_add_visitor ? context : &between;
    for (size_t i = 0; i < count; i++) set_each(sets[i], set_add_visitor, result);
    size_t size = set_count(result);
    set_each(&between, visit, context);
    set_clear(&between);
    return size;
}

/* Runs an operation on all the keys that are left. Fails if one holds another type. */
static bool operate(struct db *db, struct args *args, operation *run, set_visitor *visit,
                    void *context, size_t *size) {
    struct operands operands;
    size_t count = args_left(args);
    if (!read_operands(db, args_many(args, count), count, &operands)) return false;
    *size = run(operands.sets, count, visit, context);
    release_operands(&operands);
    return true;
}

static void reply_member(struct slice member, void *reply) { reply_string(reply, member); }

static enum status answer(struct db *db, struct args *args, struct reply *reply, operation *run) {
    size_t mark = reply_mark(reply), size;
    if (!operate(db, args, run, reply_member, reply, &size)) return ERR_WRONG_TYPE;
    return reply_set_at(reply, mark, size);
}

static enum status store(struct db *db, struct args *args, struct reply *reply, operation *run) {
    struct slice destination = args_next(args);
    struct set result = {0};
    size_t size;
    if (!operate(db, args, run, set_add_visitor, &result, &size)) return ERR_WRONG_TYPE;
    db_store_set(db, destination, result, args->command); /* The event has the command's name. */
    return reply_count(reply, size);
}

static enum status cmd_sinter(struct db *db, struct args *args, struct reply *reply) {
    return answer(db, args, reply, intersect);
}

static enum status cmd_sunion(struct db *db, struct args *args, struct reply *reply) {
    return answer(db, args, reply, unite);
}

static enum status cmd_sdiff(struct db *db, struct args *args, struct reply *reply) {
    return answer(db, args, reply, set_subtract);
}

static enum status cmd_sinterstore(struct db *db, struct args *args, struct reply *reply) {
    return store(db, args, reply, intersect);
}

static enum status cmd_sunionstore(struct db *db, struct args *args, struct reply *reply) {
    return store(db, args, reply, unite);
}

static enum status cmd_sdiffstore(struct db *db, struct args *args, struct reply *reply) {
    return store(db, args, reply, set_subtract);
}

static enum status cmd_sintercard(struct db *db, struct args *args, struct reply *reply) {
    size_t count = (size_t)args_int_in(args, 1, INT64_MAX, "ERR numkeys should be greater than 0");
    if (count > args_left(args))
        return args_fail(args, "ERR Number of keys can't be greater than number of args");
    const struct slice *keys = args_many(args, count);
    size_t limit = 0;
    while (args_take_with(args, "LIMIT", 1))
        limit = (size_t)args_int_in(args, 0, INT64_MAX, "ERR LIMIT can't be negative");
    if (!args_finish(args)) return args_error(args);

    struct operands operands;
    if (!read_operands(db, keys, count, &operands)) return ERR_WRONG_TYPE;
    size_t size = set_intersect(operands.sets, count, limit ? limit : SIZE_MAX, NULL, NULL);
    release_operands(&operands);
    return reply_count(reply, size);
}

// clang-format off
#define ANSWERS .arity = -2, .flags = CMD_READONLY, \
    .keys = {KEYS_IN(1, -1, 1, USE_READ)}, .syntax = "key [key ...]"
#define STORES .arity = -3, .flags = CMD_WRITE | CMD_DENY_OOM, \
    .keys = {KEY_AT(1, USE_OVERWRITE), KEYS_IN(2, -1, 1, USE_READ)}, \
    .syntax = "destination key [key ...]"

const struct command set_algebra_commands[] = {
    {"sinter", cmd_sinter, ANSWERS, .summary = "Gets the members that all the sets have."},
    {"sunion", cmd_sunion, ANSWERS, .summary = "Gets the members that any of the sets has."},
    {"sdiff", cmd_sdiff, ANSWERS, .summary = "Gets the members that only the first set has."},
    {"sinterstore", cmd_sinterstore, STORES, .summary = "Saves SINTER's result as a set."},
    {"sunionstore", cmd_sunionstore, STORES, .summary = "Saves SUNION's result as a set."},
    {"sdiffstore", cmd_sdiffstore, STORES, .summary = "Saves SDIFF's result as a set."},
    {"sintercard", cmd_sintercard, .arity = -3, .flags = CMD_READONLY,
     .keys = {KEYS_COUNTED_AT(1, USE_READ)}, .syntax = "numkeys key [key ...] [LIMIT limit]",
     .summary = "Counts the members that all the sets have, up to a limit."},
    {0},
};
// clang-format on
