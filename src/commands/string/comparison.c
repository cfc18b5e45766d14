/* Comparing strings by value or by digest, and deleting them on that condition. */
#include "commands/string/comparison.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/hashing.h"
#include "store/changelog/effects.h"

enum { DIGEST_LENGTH = 16 };

struct digest {
    char hex[DIGEST_LENGTH + 1];
};

static struct digest digest_of(struct slice value) {
    struct digest digest;
    snprintf(digest.hex, sizeof digest.hex, "%016" PRIx64, hash_unseeded(value));
    return digest;
}

enum comparison_kind comparison_named(struct slice word) {
    static const char *const names[] = {NULL, "IFEQ", "IFNE", "IFDEQ", "IFDNE"};
    for (enum comparison_kind kind = COMPARE_IFEQ; kind <= COMPARE_IFDNE; kind++)
        if (slice_is(word, names[kind])) return kind;
    return COMPARE_NOTHING;
}

bool args_take_comparison(struct args *args, struct comparison *comparison) {
    if (args_left(args) < 2) return false;
    enum comparison_kind kind = comparison_named(args->words[args->next]);
    if (!kind || (comparison->kind && comparison->kind != kind)) return false;
    *comparison = (struct comparison){kind, args_many(args, 2)[1]};
    return true;
}

bool comparison_holds(struct comparison comparison, struct slice value, struct args *args) {
    bool wants_equal = comparison.kind == COMPARE_IFEQ || comparison.kind == COMPARE_IFDEQ;
    if (!value.data) return !wants_equal;
    if (comparison.kind == COMPARE_IFEQ || comparison.kind == COMPARE_IFNE)
        return slice_equal(comparison.operand, value) == wants_equal;
    if (comparison.operand.size == DIGEST_LENGTH)
        return slice_is(comparison.operand, digest_of(value).hex) == wants_equal;
    args_fail(args, "ERR must be exactly %d hexadecimal characters", DIGEST_LENGTH);
    return false;
}

static enum status cmd_digest(struct db *db, struct args *args, struct reply *reply) {
    struct slice value;
    if (!db_read_string(db, args_next(args), &value)) return ERR_WRONG_TYPE;
    return value.data ? reply_text(reply, digest_of(value).hex) : reply_null(reply);
}

static enum status delete_if(bool wanted, struct db *db, struct slice key, struct reply *reply) {
    bool deleted = wanted && db_delete(db, key);
    if (deleted) DB_EFFECT(db, S("DEL"), key);
    return reply_int(reply, deleted);
}

static enum status cmd_delex(struct db *db, struct args *args, struct reply *reply) {
    struct slice key = args_next(args), value;
    if (!args_more(args)) return delete_if(true, db, key, reply);
    if (args_left(args) != 2) return ERR_ARITY;
    if (!db_read_string(db, key, &value))
        return args_fail(args, "ERR Key should be of string type if conditions are specified");
    if (!value.data) return reply_int(reply, 0);

    struct comparison comparison = {0};
    if (!args_take_comparison(args, &comparison))
        return args_fail(args, "ERR Invalid condition. Use IFEQ, IFNE, IFDEQ, or IFDNE");
    bool holds = comparison_holds(comparison, value, args);
    return args_error(args) ? args_error(args) : delete_if(holds, db, key, reply);
}

/* DELEX looks at the value only to compare it. */
static bool find_delex_key(const struct slice *words, size_t count, key_vector *keys) {
    unsigned use = KEY_RM | KEY_DELETE;
    for (size_t i = 2; i < count; i++)
        if (comparison_named(words[i])) use = USE_REMOVE;
    VECTOR_PUSH(keys, (struct key_reference){1, use});
    return true;
}

static enum status cmd_delifeq(struct db *db, struct args *args, struct reply *reply) {
    struct slice key = args_next(args), expected = args_next(args), value;
    if (!db_find_string(db, key, &value)) return ERR_WRONG_TYPE;
    return delete_if(value.data && slice_equal(value, expected), db, key, reply);
}

// clang-format off
const struct command comparison_commands[] = {
    {"digest", cmd_digest, .arity = 2, .flags = CMD_READONLY | CMD_FAST,
     .keys = {KEY_AT(1, USE_READ)}, .syntax = "key",
     .summary = "Gets a string's 64-bit XXH3 hash, for IFDEQ and IFDNE to compare."},
    {"delex", cmd_delex, .arity = -2, .flags = CMD_WRITE | CMD_FAST,
     .keys = {KEY_AT(1, USE_REMOVE | KEY_VARIABLE_FLAGS)}, .find_keys = find_delex_key,
     .syntax = "key [" COMPARISON_SYNTAX "]",
     .summary = "Deletes a key, if its string passes a comparison."},
    {"delifeq", cmd_delifeq, .arity = 3, .flags = CMD_WRITE | CMD_FAST,
     .keys = {KEY_AT(1, KEY_RM | KEY_DELETE)}, .syntax = "key value",
     .summary = "Deletes a string that has the given value."},
    {0},
};
// clang-format on
