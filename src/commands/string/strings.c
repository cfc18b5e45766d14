/* Reading and writing whole strings and ranges of them. */
#include "commands/common/deadline.h"
#include "commands/string/comparison.h"
#include "engine/client/limits.h"
#include "store/changelog/events.h"
#include "types/string/string.h"

static bool is_other_type(const struct entry *entry) {
    return entry && entry_type(entry) != TYPE_STRING;
}

static enum status reply_entry(struct reply *reply, const struct entry *entry) {
    if (is_other_type(entry)) return ERR_WRONG_TYPE;
    return entry ? reply_string_in(reply, entry_blob(entry), entry_string(entry))
                 : reply_null(reply);
}

static enum status reply_value(struct db *db, struct slice key, struct reply *reply) {
    return reply_entry(reply, db_read(db, key));
}

static enum status cmd_get(struct db *db, struct args *args, struct reply *reply) {
    return reply_value(db, args_next(args), reply);
}

static enum status cmd_getdel(struct db *db, struct args *args, struct reply *reply) {
    struct slice key = args_next(args);
    enum status status = reply_value(db, key, reply);
    if (status == STATUS_OK && db_delete(db, key)) DB_EFFECT(db, S("DEL"), key);
    return status;
}

static enum status cmd_getex(struct db *db, struct args *args, struct reply *reply) {
    struct slice key = args_next(args);
    struct ttl_option ttl = {0};
    while (args_take_ttl(args, "PERSIST", &ttl)) continue;
    if (!args_finish(args)) return args_error(args);

    const struct entry *entry = db_read(db, key);
    if (!entry || is_other_type(entry)) return reply_entry(reply, entry);

    /* Convert this late because Redis rejects a bad time only once it has found the string. */
    int64_t deadline_ms = args_deadline(args, ttl, db_now_ms(db));
    if (args_error(args)) return args_error(args);

    reply_entry(reply, entry); /* Reply first: a new deadline moves or frees the entry. */
    if (ttl.timed) db_set_deadline(db, key, deadline_ms);
    if (ttl.plain && db_persist(db, key)) DB_EFFECT(db, S("PERSIST"), key);
    return STATUS_OK;
}

static enum status cmd_mget(struct db *db, struct args *args, struct reply *reply) {
    reply_array(reply, args_left(args));
    while (args_more(args))
        if (reply_value(db, args_next(args), reply) != STATUS_OK) reply_null(reply);
    return STATUS_OK;
}

static enum status cmd_strlen(struct db *db, struct args *args, struct reply *reply) {
    struct slice value;
    if (!db_read_string(db, args_next(args), &value)) return ERR_WRONG_TYPE;
    return reply_count(reply, value.size);
}

static enum status cmd_getrange(struct db *db, struct args *args, struct reply *reply) {
    struct slice key = args_next(args);
    int64_t start = args_int(args), end = args_int(args);
    if (args_error(args)) return args_error(args);
    const struct entry *entry = db_read(db, key);
    if (is_other_type(entry)) return ERR_WRONG_TYPE;
    if (!entry) return reply_string(reply, S(""));

    struct slice value = entry_string(entry);
    int64_t size = (int64_t)value.size;
    if (start < 0 && end < 0 && start > end) return reply_string(reply, S(""));
    if (start < 0) start = MAX(start + size, 0);
    end = MIN(end < 0 ? MAX(end + size, 0) : end, size - 1);
    if (start > end) return reply_string(reply, S(""));
    struct slice range = {value.data + start, (size_t)(end - start + 1)};
    return reply_string_in(reply, entry_blob(entry), range);
}

/* Setting */

static void store(struct db *db, struct slice key, struct slice value, int64_t deadline_ms) {
    if (delete_if_passed(db, key, deadline_ms)) return;
    db_set_string(db, key, value, deadline_ms);
    state_set_effect(db, key, value, deadline_ms);
}

/* The options that SET and MSETEX share. */
struct set_options {
    struct ttl_option ttl;
    bool nx, xx;
};

static bool take_set_option(struct args *args, struct set_options *options) {
    if (args_take_ttl(args, "KEEPTTL", &options->ttl)) return true;
    if (!options->xx && args_take(args, "NX")) return options->nx = true;
    if (!options->nx && args_take(args, "XX")) return options->xx = true;
    return false;
}

static int64_t deadline_to_set(struct db *db, struct args *args, struct ttl_option ttl) {
    return ttl.plain ? KEEP_DEADLINE : args_deadline(args, ttl, db_now_ms(db));
}

static bool presence_allows(struct db *db, struct slice key, const struct set_options *options) {
    return !(options->nx || options->xx) || (db_find(db, key) ? options->xx : options->nx);
}

static bool comparison_allows(struct db *db, struct slice key, struct comparison comparison,
                              struct args *args) {
    struct slice value;
    if (!comparison.kind) return true;
    if (db_find_string(db, key, &value)) return comparison_holds(comparison, value, args);
    args_reject(args, ERR_WRONG_TYPE);
    return false;
}

static enum status set_with_options(struct db *db, struct slice key, struct slice value,
                                    struct args *args, struct reply *reply) {
    struct set_options options = {0};
    struct comparison comparison = {0};
    bool get = false;
    while (args_more(args)) {
        if (take_set_option(args, &options)) continue;
        if (args_take(args, "GET"))
            get = true;
        else if (options.nx || options.xx || !args_take_comparison(args, &comparison))
            return ERR_SYNTAX;
    }
    int64_t deadline_ms = deadline_to_set(db, args, options.ttl);
    if (args_error(args)) return args_error(args);

    bool allowed =
        presence_allows(db, key, &options) && comparison_allows(db, key, comparison, args);
    if (args_error(args)) return args_error(args);
    if (get && reply_value(db, key, reply) != STATUS_OK) return ERR_WRONG_TYPE;
    if (allowed) store(db, key, value, deadline_ms);
    if (get) return STATUS_OK;
    return allowed ? reply_ok(reply) : reply_null(reply);
}

static enum status cmd_set(struct db *db, struct args *args, struct reply *reply) {
    struct slice key = args_next(args), value = args_next(args);
    if (args_left(args)) return set_with_options(db, key, value, args, reply);
    db_set_string(db, key, value, NO_DEADLINE);
    state_set_effect(db, key, value, NO_DEADLINE);
    return reply_ok(reply);
}

/* SET reveals its key's value only with GET, and looks at it only to compare it. */
static bool find_set_key(const struct slice *words, size_t count, key_vector *keys) {
    unsigned use = USE_OVERWRITE;
    for (size_t i = 3; i < count && use != USE_READ_UPDATE; i++) {
        if (slice_is(words[i], "GET")) use = USE_READ_UPDATE;
        if (comparison_named(words[i])) use = USE_UPDATE;
    }
    VECTOR_PUSH(keys, (struct key_reference){1, use});
    return true;
}

static enum status set_for(struct db *db, struct args *args, struct reply *reply,
                           enum time_form form) {
    struct slice key = args_next(args);
    struct ttl_option ttl = {.timed = true, .form = form, .time = args_next(args)};
    int64_t deadline_ms = args_deadline(args, ttl, db_now_ms(db));
    if (args_error(args)) return args_error(args);
    store(db, key, args_next(args), deadline_ms);
    return reply_ok(reply);
}

static enum status cmd_setex(struct db *db, struct args *args, struct reply *reply) {
    return set_for(db, args, reply, TIME_EX);
}

static enum status cmd_psetex(struct db *db, struct args *args, struct reply *reply) {
    return set_for(db, args, reply, TIME_PX);
}

static enum status cmd_getset(struct db *db, struct args *args, struct reply *reply) {
    struct slice key = args_next(args);
    enum status status = reply_value(db, key, reply);
    if (status == STATUS_OK) store(db, key, args_next(args), NO_DEADLINE);
    return status;
}

static void set_pairs(struct db *db, struct args *args) {
    while (args_more(args)) {
        struct slice key = args_next(args);
        db_set_string(db, key, args_next(args), NO_DEADLINE);
    }
}

static enum status cmd_mset(struct db *db, struct args *args, struct reply *reply) {
    if (args_left(args) % 2) return ERR_ARITY;
    set_pairs(db, args);
    return reply_ok(reply);
}

static enum status cmd_msetnx(struct db *db, struct args *args, struct reply *reply) {
    if (args_left(args) % 2) return ERR_ARITY;
    for (size_t i = args->next; i < args->count; i += 2)
        if (db_find(db, args->words[i])) return reply_int(reply, 0);
    set_pairs(db, args);
    return reply_int(reply, 1);
}

static enum status cmd_msetex(struct db *db, struct args *args, struct reply *reply) {
    size_t words = 2 * (size_t)args_int_in(args, 1, INT32_MAX, "ERR invalid numkeys value");
    if (words > args_left(args)) args_fail(args, "ERR wrong number of key-value pairs");
    if (args_error(args)) return args_error(args);
    const struct slice *pairs = args_many(args, words);
    struct set_options options = {0};
    while (take_set_option(args, &options)) continue;
    if (!args_finish(args)) return args_error(args);
    int64_t deadline_ms = deadline_to_set(db, args, options.ttl);
    if (args_error(args)) return args_error(args);

    for (size_t i = 0; i < words; i += 2)
        if (!presence_allows(db, pairs[i], &options)) return reply_int(reply, 0);
    for (size_t i = 0; i < words; i += 2) {
        db_set_string_quietly(db, pairs[i], pairs[i + 1], deadline_ms);
        if (deadline_ms > 0) db_raise(db, EVENT_GENERIC, "expire", pairs[i]);
        db_raise(db, EVENT_STRING, "set", pairs[i]);
        state_set_effect(db, pairs[i], pairs[i + 1], deadline_ms);
    }
    return reply_int(reply, 1);
}

/* Editing */

static enum status write_range(struct edit *edit, struct string *string, size_t offset,
                               struct slice bytes, const struct args *args, struct reply *reply) {
    if (offset + bytes.size > (size_t)limits_bulk_size(args->caller)) return ERR_STRING_TOO_LONG;
    size_t size = MAX(string_slice(string).size, offset + bytes.size);
    if (!string_resize(string, size)) return ERR_NO_MEMORY;
    memcpy(string_edit(string, offset, bytes.size) + offset, bytes.data, bytes.size);
    db_commit(edit, args->command, 1); /* The event has the command's name. */
    return reply_count(reply, size);
}

static enum status cmd_append(struct db *db, struct args *args, struct reply *reply) {
    struct slice key = args_next(args), tail = args_next(args);
    struct edit edit;
    struct string *string = db_edit_string(db, key, &edit);
    if (!string) return ERR_WRONG_TYPE;
    if (edit_key_existed(&edit))
        return write_range(&edit, string, string_slice(string).size, tail, args, reply);
    db_update_string(db, key, tail, "append");
    return reply_count(reply, tail.size);
}

static enum status cmd_setrange(struct db *db, struct args *args, struct reply *reply) {
    struct slice key = args_next(args);
    int64_t offset = args_int(args);
    struct slice bytes = args_next(args);
    if (offset < 0) args_fail(args, "ERR offset is out of range");
    if (args_error(args)) return args_error(args);

    struct edit edit;
    struct string *string = db_edit_string(db, key, &edit);
    if (!string) return ERR_WRONG_TYPE;
    if (bytes.size == 0) return reply_count(reply, string_slice(string).size);
    return write_range(&edit, string, (size_t)offset, bytes, args, reply);
}

// clang-format off
const struct command string_commands[] = {
    {"get", cmd_get, .arity = 2, .flags = CMD_READONLY | CMD_FAST,
     .keys = {KEY_AT(1, USE_READ)}, .syntax = "key",
     .summary = "Gets a string."},
    {"getdel", cmd_getdel, .arity = 2, .flags = CMD_WRITE | CMD_FAST,
     .keys = {KEY_AT(1, USE_POP)}, .syntax = "key",
     .summary = "Gets a string and deletes its key."},
    {"getex", cmd_getex, .arity = -2, .flags = CMD_WRITE | CMD_FAST,
     .keys = {KEY_AT(1, USE_READ_UPDATE)}, .syntax = "key [" TTL_SYNTAX " | PERSIST]",
     .summary = "Gets a string and changes when it expires."},
    {"mget", cmd_mget, .arity = -2, .flags = CMD_READONLY | CMD_FAST,
     .keys = {KEYS_IN(1, -1, 1, USE_READ)}, .syntax = "key [key ...]",
     .summary = "Gets several strings at one instant."},
    {"strlen", cmd_strlen, .arity = 2, .flags = CMD_READONLY | CMD_FAST,
     .keys = {KEY_AT(1, USE_PEEK)}, .syntax = "key",
     .summary = "Counts the bytes in a string."},
    {"getrange", cmd_getrange, .arity = 4, .flags = CMD_READONLY,
     .keys = {KEY_AT(1, USE_READ)}, .syntax = "key start end",
     .summary = "Gets the bytes between two offsets, both included."},
    {"substr", cmd_getrange, .arity = 4, .flags = CMD_READONLY,
     .keys = {KEY_AT(1, USE_READ)}, .syntax = "key start end",
     .summary = "An old name for GETRANGE."},
    {"set", cmd_set, .arity = -3, .flags = CMD_WRITE | CMD_DENY_OOM | CMD_HAS_INVERSES,
     .keys = {KEY_AT(1, USE_READ_UPDATE | KEY_VARIABLE_FLAGS)}, .find_keys = find_set_key,
     .syntax = "key value [NX | XX | " COMPARISON_SYNTAX "] [GET] [" TTL_SYNTAX " | KEEPTTL]",
     .summary = "Stores a string, replacing a value of any type."},
    {"setnx", cmd_msetnx, .arity = 3, .flags = CMD_WRITE | CMD_DENY_OOM | CMD_FAST,
     .keys = {KEY_AT(1, KEY_OW | KEY_INSERT)}, .syntax = "key value",
     .summary = "Stores a string if the key is missing."},
    {"setex", cmd_setex, .arity = 4, .flags = CMD_WRITE | CMD_DENY_OOM | CMD_HAS_INVERSES,
     .keys = {KEY_AT(1, USE_OVERWRITE)}, .syntax = "key seconds value",
     .summary = "Stores a string for some seconds."},
    {"psetex", cmd_psetex, .arity = 4, .flags = CMD_WRITE | CMD_DENY_OOM | CMD_HAS_INVERSES,
     .keys = {KEY_AT(1, USE_OVERWRITE)}, .syntax = "key milliseconds value",
     .summary = "Stores a string for some milliseconds."},
    {"getset", cmd_getset, .arity = 3, .flags = CMD_WRITE | CMD_DENY_OOM | CMD_FAST,
     .keys = {KEY_AT(1, USE_READ_UPDATE)}, .syntax = "key value",
     .summary = "Stores a string and gets the one that it replaced."},
    {"mset", cmd_mset, .arity = -3, .flags = CMD_WRITE | CMD_DENY_OOM,
     .keys = {KEYS_IN(1, -1, 2, USE_OVERWRITE)}, .syntax = "key value [key value ...]",
     .summary = "Stores several strings at one instant."},
    {"msetnx", cmd_msetnx, .arity = -3, .flags = CMD_WRITE | CMD_DENY_OOM,
     .keys = {KEYS_IN(1, -1, 2, KEY_OW | KEY_INSERT)}, .syntax = "key value [key value ...]",
     .summary = "Stores several strings if all their keys are missing."},
    {"msetex", cmd_msetex, .arity = -4, .flags = CMD_WRITE | CMD_DENY_OOM,
     .keys = {{.first = 1, .step = 2, .counted = true, .use = USE_OVERWRITE}},
     .syntax = "numkeys key value [key value ...] [NX | XX] [" TTL_SYNTAX " | KEEPTTL]",
     .summary = "Stores several strings at one instant, with one condition and one deadline."},
    {"append", cmd_append, .arity = 3, .flags = CMD_WRITE | CMD_DENY_OOM | CMD_FAST,
     .keys = {KEY_AT(1, USE_INSERT)}, .syntax = "key value",
     .summary = "Adds bytes to the end of a string."},
    {"setrange", cmd_setrange, .arity = 4, .flags = CMD_WRITE | CMD_DENY_OOM,
     .keys = {KEY_AT(1, USE_UPDATE)}, .syntax = "key offset value",
     .summary = "Overwrites bytes from an offset, padding the string with zeros to reach it."},
    {0},
};
// clang-format on
