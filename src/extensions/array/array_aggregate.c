/* AROP: one figure for a range of an array. Elements that are not numbers are left out of sums,
 * extremes and bitwise operations. */
#include <math.h>
#include <stdio.h>

#include "extensions/array/array_type.h"
#include "extensions/array/array_words.h"

enum operation { SUM, LEAST, GREATEST, AND, OR, XOR, MATCH, USED };

struct total {
    enum operation operation;
    bool has_begun;
    long double number; /* For SUM, LEAST and GREATEST. */
    int64_t bits;       /* For the others. */
};

static bool is_bitwise(enum operation operation) { return operation >= AND; }

static ALWAYS_INLINE int64_t combine(enum operation operation, int64_t a, int64_t b) {
    switch (operation) {
    case SUM: return a + b;
    case LEAST: return MIN(a, b);
    case GREATEST: return MAX(a, b);
    case AND: return a & b;
    case OR: return a | b;
    default: return a ^ b;
    }
}

static void add_bits(struct total *total, int64_t bits) {
    total->bits = total->has_begun ? combine(total->operation, total->bits, bits) : bits;
    total->has_begun = true;
}

/* Combining this with any number gives that number. */
static long double neutral_number(enum operation operation) {
    return operation == SUM ? -0.0L : operation == LEAST ? INFINITY : -INFINITY;
}

static ALWAYS_INLINE long double combine_numbers(enum operation operation, long double a,
                                                 long double b) {
    if (operation == SUM) return a + b;
    /* A new extreme is rare, and a branch is then much quicker than a conditional move. */
    return __builtin_expect_with_probability(operation == LEAST ? b < a : b > a, 0, 0.999) ? b : a;
}

static void add_integer(struct total *total, int64_t integer) {
    if (is_bitwise(total->operation))
        add_bits(total, integer);
    else
        total->number = combine_numbers(total->operation, total->number, integer);
    total->has_begun = true;
}

/* Any leaves, an element at a time */

static void add_bits_of_each(struct total *total, struct stretch stretch) {
    for (size_t rank = stretch.from; rank < stretch.to; rank++) {
        long double number = item_number(leaf_item(stretch.leaf, rank));
        if (number >= INT64_MIN && number <= INT64_MAX) add_bits(total, (int64_t)number);
    }
}

/* The order matters, since a sum is rounded at each step. The inner loop calls nothing, so that the
 * running total stays in a register: a long double is slow to store and load. */
static ALWAYS_INLINE void add_each_by(enum operation operation, struct total *total,
                                      struct stretch stretch, bool descends) {
    size_t rank = descends ? stretch.to - 1 : stretch.from, step = descends ? SIZE_MAX : 1;
    size_t end = descends ? stretch.from - 1 : stretch.to;
    for (;; rank += step) {
        long double running = total->number;
        size_t start = rank;
        for (; rank != end; rank += step) {
            struct item item = leaf_item(stretch.leaf, rank);
            if (item.kind == ITEM_STRING) break;
            running = combine_numbers(operation, running, item_number(item));
        }
        total->number = running;
        total->has_begun |= rank != start;
        if (rank == end) return;

        long double number = item_number(leaf_item(stretch.leaf, rank));
        if (isnan(number)) continue;
        total->number = combine_numbers(operation, total->number, number);
        total->has_begun = true;
    }
}

/* Each operation gets a loop of its own. */
static void add_each(struct total *total, struct stretch stretch, bool descends) {
    switch (total->operation) {
    case SUM: add_each_by(SUM, total, stretch, descends); break;
    case LEAST: add_each_by(LEAST, total, stretch, descends); break;
    case GREATEST: add_each_by(GREATEST, total, stretch, descends); break;
    default: add_bits_of_each(total, stretch);
    }
}

/* Leaves of integers, a stretch at a time */

/* Integers may be summed apart from the total, and in any order, if no step could round. */
static bool may_fold(const struct total *total, const struct leaf *leaf) {
    enum { WIDEST_SUMMED = 6 };
    return leaf->shape.kind == ITEM_INTEGER &&
           (total->operation != SUM ||
            (leaf->shape.width <= WIDEST_SUMMED && fabsl(total->number) < 0x1p62L &&
             total->number == (int64_t)total->number));
}

static ALWAYS_INLINE int64_t fold_by(enum operation operation, struct stretch stretch) {
    const char *values = leaf_values(stretch.leaf);
    size_t width = stretch.leaf->shape.width;
    int64_t folded = leaf_load(values + stretch.from * width, width);
    for (size_t rank = stretch.from + 1; rank < stretch.to; rank++)
        folded = combine(operation, folded, leaf_load(values + rank * width, width));
    return folded;
}

static int64_t fold(enum operation operation, struct stretch stretch) {
    switch (operation) {
    case SUM: return fold_by(SUM, stretch);
    case LEAST: return fold_by(LEAST, stretch);
    case GREATEST: return fold_by(GREATEST, stretch);
    case AND: return fold_by(AND, stretch);
    case OR: return fold_by(OR, stretch);
    default: return fold_by(XOR, stretch);
    }
}

/* The operations */

/* With 17 significant digits. An integer of no more is quicker to write without printf. */
static enum status reply_number(struct reply *reply, long double number) {
    if (isnan(number)) return reply_text(reply, "nan"); /* printf would show its sign. */
    if (number != 0 && fabsl(number) < 1e17L && number == (int64_t)number)
        return reply_int_string(reply, (int64_t)number);
    char text[DOUBLE_TEXT_LIMIT];
    snprintf(text, sizeof text, "%.17Lg", number);
    return reply_text(reply, text);
}

FLATTEN static enum status reply_total(struct reply *reply, struct array_walk walk,
                                       enum operation operation) {
    struct total total = {operation, .number = neutral_number(operation)};
    while (array_next_stretch(&walk)) {
        if (may_fold(&total, walk.stretch.leaf))
            add_integer(&total, fold(operation, walk.stretch));
        else
            add_each(&total, walk.stretch, walk.descends);
    }
    if (!total.has_begun) return reply_null(reply);
    return is_bitwise(operation) ? reply_int(reply, total.bits) : reply_number(reply, total.number);
}

static uint64_t count_used(struct array_walk walk) {
    uint64_t count = 0;
    while (array_next_stretch(&walk)) count += walk.stretch.to - walk.stretch.from;
    return count;
}

FLATTEN static uint64_t count_equal(struct array_walk walk, struct slice text) {
    if (text.size > ITEM_MAX_SIZE) return 0;
    struct item wanted = item_of(text);
    uint64_t count = 0;
    while (array_next_stretch(&walk))
        for (size_t rank = walk.stretch.from; rank < walk.stretch.to; rank++)
            count += item_equal(leaf_item(walk.stretch.leaf, rank), wanted);
    return count;
}

static enum status cmd_op(struct db *db, struct args *args, struct reply *reply) {
    struct slice key = args_next(args);
    uint64_t start = args_index(args), end = args_index(args);
    int operation = ARGS_PICK(args, "SUM", "MIN", "MAX", "AND", "OR", "XOR", "MATCH", "USED");
    if (operation < 0) return args_fail(args, "ERR unknown operation");
    if (operation == MATCH && args_left(args) != 1)
        return args_fail(args, "ERR MATCH requires a value argument");
    if (operation != MATCH && args_left(args)) return ERR_ARITY;
    const struct array *array = db_read_array(db, key);
    if (!array) return ERR_WRONG_TYPE;

    struct array_walk walk = array_walk(array, start, end);
    if (operation == USED) return reply_count(reply, count_used(walk));
    if (operation == MATCH) return reply_count(reply, count_equal(walk, args_next(args)));
    return reply_total(reply, walk, (enum operation)operation);
}

// clang-format off
const struct command array_aggregate_commands[] = {
    {"arop", cmd_op, .arity = -5, .flags = CMD_READONLY, .keys = {KEY_AT(1, USE_READ)}, .member = 2,
     .syntax = "key start end <SUM | MIN | MAX | AND | OR | XOR | MATCH value | USED>",
     .summary = "Sums, compares, combines or counts the elements in a range of an array."},
    {0},
};
// clang-format on
