/* Hash commands that take a FIELDS list, nearly all of them for the deadlines of fields. */
#include "commands/common/deadline.h"
#include "commands/common/replay.h"
#include "store/changelog/effects.h"
#include "store/changelog/events.h"
#include "store/fields.h"
#include "text/words.h"

/* Redis 8.8 takes deadlines up to the first, and its files hold them up to the second. */
static const int64_t LATEST_DEADLINE_MS = (INT64_C(1) << 46) - 1;
static const int64_t LATEST_STORED_MS = (INT64_C(1) << 48) - 1;

/* What is answered for each field. */
enum { NO_SUCH_FIELD = -2, HAS_NO_DEADLINE = -1, UNCHANGED, CHANGED, DELETED };

/* Arguments. Redis words the same mistakes differently from one command to the next. */

static int64_t args_field_deadline(struct args *args, enum time_form form, int64_t now_ms) {
    int64_t time = args_int(args), deadline_ms;
    if (!time_to_deadline(form, time, now_ms, &deadline_ms)) deadline_ms = INT64_MAX;
    if (time < 0) args_fail(args, "ERR invalid expire time, must be >= 0");
    if (deadline_ms > LATEST_DEADLINE_MS && !args_are_replayed(args)) fail_invalid_time(args);
    return MIN(MAX(deadline_ms, 1), LATEST_STORED_MS);
}

/* FIELDS count field ..., with nothing else before or after. */
static struct field_names args_only_fields(struct args *args) {
    if (!slice_is(args_next(args), "FIELDS") && !args_are_replayed(args))
        args_fail(args, "ERR Mandatory argument FIELDS is missing or not at the right position");
    int64_t count =
        args_int_in(args, 1, INT64_MAX, "ERR Number of fields must be a positive integer");
    if ((size_t)count != args_left(args))
        args_fail(args, "ERR The `numfields` parameter must match the number of arguments");
    return (struct field_names){&args->words[args->next], args_error(args) ? 0 : (size_t)count, 1};
}

/* Takes FIELDS, in a command whose options come in any order. */
static bool args_take_fields_word(struct args *args, const struct field_names *names) {
    if (!args_take(args, "FIELDS")) return false;
    if (names->words) args_fail(args, "ERR FIELDS keyword specified multiple times");
    return true;
}

static void args_field_list(struct args *args, struct field_names *names, const char *bad_count) {
    if (!args_left(args)) args_reject(args, ERR_ARITY);
    names->count = (size_t)args_int_in(args, 1, INT32_MAX, bad_count);
    if (names->count * names->stride > args_left(args))
        args_fail(args, "ERR wrong number of arguments");
    names->words = args_many(args, names->count * names->stride);
}

static void fail_unknown_argument(struct args *args) {
    struct slice word = slice_head(args_next(args), sizeof args->message);
    args_fail(args, "ERR unknown argument: %.*s", SLICE_ARGS(word));
}

/* The options of HGETEX and HSETEX. */
struct options {
    struct field_names names;
    int64_t deadline_ms;
    bool plain;                           /* PERSIST or KEEPTTL. */
    bool only_new, only_existing;         /* FNX and FXX. */
    bool only_new_key, only_existing_key; /* NX and XX. */
};

static bool args_take_time(struct args *args, const char *plain_word, int64_t now_ms,
                           struct options *options) {
    int form = ARGS_PICK(args, "EX", "PX", "EXAT", "PXAT", plain_word);
    if (form < 0) return false;
    if ((options->deadline_ms || options->plain) && !args_are_replayed(args))
        args_fail(args, "ERR Only one of EX, PX, EXAT, PXAT or %s arguments can be specified",
                  plain_word);
    options->plain = form > TIME_PXAT;
    if (options->plain) return true;
    if (!args_left(args)) args_fail(args, "ERR missing expire time");
    options->deadline_ms = args_field_deadline(args, form, now_ms);
    return true;
}

static bool args_take_presence(struct args *args, struct options *options) {
    if (!options->only_existing_key && args_take(args, "NX")) return options->only_new_key = true;
    if (!options->only_new_key && args_take(args, "XX")) return options->only_existing_key = true;
    int choice = ARGS_PICK(args, "FNX", "FXX");
    if (choice < 0) return false;
    if ((options->only_new || options->only_existing) && !args_are_replayed(args))
        args_fail(args, "ERR Only one of FXX or FNX arguments can be specified");
    *(choice == 0 ? &options->only_new : &options->only_existing) = true;
    return true;
}

static struct options args_options(struct args *args, bool sets, int64_t now_ms) {
    struct options options = {.names.stride = sets ? 2 : 1};
    while (args_more(args)) {
        if (args_take_fields_word(args, &options.names))
            args_field_list(args, &options.names, "ERR invalid number of fields");
        else if (!args_take_time(args, sets ? "KEEPTTL" : "PERSIST", now_ms, &options) &&
                 !(sets && args_take_presence(args, &options)))
            fail_unknown_argument(args);
    }
    if (!options.names.words) args_fail(args, "ERR missing FIELDS argument");
    return options;
}

/* The conditions of HEXPIRE and its kin are a set of bits, in the order of their words. */
enum { ALWAYS = 0, IF_NONE = 1 << 0, IF_ANY = 1 << 1, IF_LATER = 1 << 2, IF_EARLIER = 1 << 3 };
static const char *const condition_words[] = {"NX", "XX", "GT", "LT", NULL};

/* As in Valkey, XX may come with GT or LT. */
static bool conditions_conflict(unsigned conditions) {
    return (conditions & IF_NONE && conditions != IF_NONE) ||
           (conditions & IF_LATER && conditions & IF_EARLIER);
}

static unsigned args_conditions(struct args *args, struct field_names *names) {
    unsigned conditions = ALWAYS;
    while (args_more(args)) {
        int given = args_pick(args, condition_words);
        if (given >= 0) {
            conditions |= 1U << given;
        } else if (args_take_fields_word(args, names)) {
            if (args_left(args) < 2)
                args_fail(args, "ERR FIELDS requires at least numfields and one field argument");
            args_field_list(args, names, "ERR Parameter `numFields` should be greater than 0");
        } else {
            fail_unknown_argument(args);
        }
    }
    if (!names->words) args_fail(args, "ERR missing FIELDS argument");
    if (conditions_conflict(conditions)) args_fail(args, "ERR Multiple condition flags specified");
    return conditions;
}

/* For the commands in which Redis reports WRONGTYPE ahead of an error in the arguments. */
static enum status type_or_args_error(struct db *db, struct slice key, struct args *args) {
    const struct entry *entry = db_find(db, key);
    return entry && entry_type(entry) != TYPE_HASH ? ERR_WRONG_TYPE : args_error(args);
}

/* Changing deadlines */

/* Gives fields one deadline, or NO_DEADLINE. One that has passed removes them instead. */
struct retiming {
    int64_t deadline_ms;
    unsigned conditions;

    struct edit edit;
    struct hash *hash;
    bool removes;
    size_t changes;
    slice_vector changed; /* Filled only while effects are being logged. */
};

static bool retiming_start(struct retiming *retiming, struct db *db, struct slice key,
                           struct field_names names) {
    retiming->removes = retiming->deadline_ms && db_has_passed(db, retiming->deadline_ms);
    retiming->hash = db_edit_fields(db, key, names, &retiming->edit);
    return retiming->hash;
}

static unsigned conditions_met(int64_t old_ms, int64_t new_ms) {
    if (!old_ms) return IF_NONE | IF_EARLIER;
    return IF_ANY | (new_ms > old_ms ? IF_LATER : 0) | (new_ms < old_ms ? IF_EARLIER : 0);
}

static int retime(struct retiming *retiming, struct slice name) {
    char digits[INT_TEXT_LIMIT];
    struct field field = hash_get(retiming->hash, name, digits);
    if (!field.value.data) return NO_SUCH_FIELD;
    if (!field.deadline_ms && !retiming->deadline_ms) return HAS_NO_DEADLINE;
    if (retiming->conditions & ~conditions_met(field.deadline_ms, retiming->deadline_ms))
        return UNCHANGED;
    if (retiming->removes)
        hash_remove(retiming->hash, name);
    else
        hash_set_deadline(retiming->hash, name, retiming->deadline_ms);
    retiming->changes++;
    db_note_field(name);
    if (db_is_logging()) VECTOR_PUSH(&retiming->changed, name);
    return retiming->removes ? DELETED : CHANGED;
}

/* Ends the latest effect with a FIELDS list. */
static void log_fields(struct db *db, struct field_names names) {
    db_effect_add(db, S("FIELDS"));
    db_effect_add(db, UINT_SLICE(names.count));
    for (size_t i = 0; i < names.count * names.stride; i++) db_effect_add(db, names.words[i]);
}

static void log_retiming(const struct retiming *retiming) {
    struct db *db = retiming->edit.db;
    struct slice key = retiming->edit.key;
    struct field_names names = {retiming->changed.items, retiming->changed.count, 1};
    if (retiming->removes) {
        for (size_t i = 0; i < names.count; i++) DB_EFFECT(db, S("HDEL"), key, names.words[i]);
        return;
    }
    if (retiming->deadline_ms)
        DB_EFFECT(db, S("HPEXPIREAT"), key, INT_SLICE(retiming->deadline_ms));
    else
        DB_EFFECT(db, S("HPERSIST"), key);
    /* Redis takes only one. Any will do, since the fields that are named met them all. */
    if (retiming->conditions)
        db_effect_add(db, slice_of(condition_words[__builtin_ctz(retiming->conditions)]));
    log_fields(db, names);
}

static enum status retiming_finish(struct retiming *retiming) {
    const char *event = retiming->deadline_ms ? "hexpire" : "hpersist";
    db_commit(&retiming->edit, retiming->removes ? "hdel" : event, retiming->changes);
    if (retiming->changed.count) log_retiming(retiming);
    VECTOR_FREE(&retiming->changed);
    return STATUS_OK;
}

static enum status retime_each(struct db *db, struct slice key, struct field_names names,
                               struct retiming *retiming, struct reply *reply) {
    if (!retiming_start(retiming, db, key, names)) return ERR_WRONG_TYPE;
    reply_array(reply, names.count);
    for (size_t i = 0; i < names.count; i++) reply_int(reply, retime(retiming, names.words[i]));
    return retiming_finish(retiming);
}

static enum status expire(struct db *db, struct args *args, struct reply *reply,
                          enum time_form form) {
    struct slice key = args_next(args);
    struct field_names names = {.stride = 1};
    struct retiming retiming = {.deadline_ms = args_field_deadline(args, form, db_now_ms(db))};
    retiming.conditions = args_conditions(args, &names);
    if (args_error(args)) return type_or_args_error(db, key, args);
    return retime_each(db, key, names, &retiming, reply);
}

static enum status cmd_hexpire(struct db *db, struct args *args, struct reply *reply) {
    return expire(db, args, reply, TIME_EX);
}

static enum status cmd_hpexpire(struct db *db, struct args *args, struct reply *reply) {
    return expire(db, args, reply, TIME_PX);
}

static enum status cmd_hexpireat(struct db *db, struct args *args, struct reply *reply) {
    return expire(db, args, reply, TIME_EXAT);
}

static enum status cmd_hpexpireat(struct db *db, struct args *args, struct reply *reply) {
    return expire(db, args, reply, TIME_PXAT);
}

static enum status cmd_hpersist(struct db *db, struct args *args, struct reply *reply) {
    struct slice key = args_next(args);
    struct field_names names = args_only_fields(args);
    if (args_error(args)) return type_or_args_error(db, key, args);
    return retime_each(db, key, names, &(struct retiming){NO_DEADLINE, ALWAYS}, reply);
}

/* Reading deadlines */

/* Unlike a key's, a field's time in seconds is rounded up. */
static int64_t time_of(struct db *db, const struct field *field, enum time_form form) {
    if (!db_field_is_live(db, field)) return NO_SUCH_FIELD;
    if (!field->deadline_ms) return HAS_NO_DEADLINE;
    int64_t ms = MAX(field->deadline_ms - (time_form_is_relative(form) ? db_now_ms(db) : 0), 0);
    return time_form_is_seconds(form) ? (ms + 999) / 1000 : ms;
}

static enum status reply_times(struct db *db, struct args *args, struct reply *reply,
                               enum time_form form) {
    const struct hash *hash = db_read_hash(db, args_next(args));
    if (!hash) return ERR_WRONG_TYPE;
    struct field_names names = args_only_fields(args);
    if (args_error(args)) return args_error(args);
    reply_array(reply, names.count);
    for (size_t i = 0; i < names.count; i++) {
        char digits[INT_TEXT_LIMIT];
        struct field field = hash_get(hash, names.words[i], digits);
        reply_int(reply, time_of(db, &field, form));
    }
    return STATUS_OK;
}

static enum status cmd_httl(struct db *db, struct args *args, struct reply *reply) {
    return reply_times(db, args, reply, TIME_EX);
}

static enum status cmd_hpttl(struct db *db, struct args *args, struct reply *reply) {
    return reply_times(db, args, reply, TIME_PX);
}

static enum status cmd_hexpiretime(struct db *db, struct args *args, struct reply *reply) {
    return reply_times(db, args, reply, TIME_EXAT);
}

static enum status cmd_hpexpiretime(struct db *db, struct args *args, struct reply *reply) {
    return reply_times(db, args, reply, TIME_PXAT);
}

/* Values and deadlines together */

static enum status cmd_hgetex(struct db *db, struct args *args, struct reply *reply) {
    struct slice key = args_next(args);
    struct options options = args_options(args, false, db_now_ms(db));
    if (args_error(args)) return type_or_args_error(db, key, args);
    struct retiming retiming = {options.deadline_ms, ALWAYS};
    if (!retiming_start(&retiming, db, key, options.names)) return ERR_WRONG_TYPE;

    reply_array(reply, options.names.count);
    for (size_t i = 0; i < options.names.count; i++) {
        struct slice name = options.names.words[i];
        char digits[INT_TEXT_LIMIT];
        reply_string_or_null(reply, hash_get(retiming.hash, name, digits).value);
        if (options.deadline_ms || options.plain) retime(&retiming, name);
    }
    return retiming_finish(&retiming);
}

static enum status cmd_hgetdel(struct db *db, struct args *args, struct reply *reply) {
    struct slice key = args_next(args);
    struct field_names names = args_only_fields(args);
    if (args_error(args)) return type_or_args_error(db, key, args);
    struct edit edit;
    struct hash *hash = db_edit_fields(db, key, names, &edit);
    if (!hash) return ERR_WRONG_TYPE;

    size_t removed = 0;
    reply_array(reply, names.count);
    for (size_t i = 0; i < names.count; i++) {
        char digits[INT_TEXT_LIMIT];
        reply_string_or_null(reply, hash_get(hash, names.words[i], digits).value);
        if (!hash_remove(hash, names.words[i])) continue;
        db_note_field(names.words[i]);
        removed++;
    }
    db_commit(&edit, "hdel", removed);
    if (removed == 0) return STATUS_OK;
    DB_EFFECT(db, S("HDEL"), key);
    for (size_t i = 0; i < names.count; i++) db_effect_add(db, names.words[i]);
    return STATUS_OK;
}

static bool presence_allows(const struct hash *hash, const struct options *options) {
    if (hash_count(hash) ? options->only_new_key : options->only_existing_key) return false;
    if (!options->only_new && !options->only_existing) return true;
    for (size_t i = 0; i < options->names.count; i++) {
        bool exists = hash_contains(hash, field_name(options->names, i));
        if (exists != options->only_existing) return false;
    }
    return true;
}

/* Deletes the fields that HSETEX has just set with a deadline in the past. */
static void remove_at_once(struct db *db, struct slice key, const struct options *options) {
    struct retiming retiming = {options->deadline_ms, ALWAYS};
    retiming_start(&retiming, db, key, (struct field_names){0});
    for (size_t i = 0; i < options->names.count; i++) {
        struct slice name = field_name(options->names, i);
        if (retime(&retiming, name) != DELETED) db_note_field(name); /* Redis names repeats too. */
    }
    retiming_finish(&retiming);
}

static void note_fields(struct field_names names) {
    for (size_t i = 0; i < names.count; i++) db_note_field(field_name(names, i));
}

static enum status cmd_hsetex(struct db *db, struct args *args, struct reply *reply) {
    struct slice key = args_next(args);
    struct options options = args_options(args, true, db_now_ms(db));
    if (args_error(args)) return args_error(args);
    struct field_names names = options.names;
    struct edit edit;
    struct hash *hash = db_edit_fields(db, key, names, &edit);
    if (!hash) return ERR_WRONG_TYPE;
    if (!presence_allows(hash, &options)) return reply_int(reply, 0);

    for (size_t i = 0; i < names.count; i++)
        hash_set(hash, names.words[2 * i], names.words[2 * i + 1],
                 options.plain ? KEEP_DEADLINE : options.deadline_ms);
    bool passed = options.deadline_ms && db_has_passed(db, options.deadline_ms);
    note_fields(names);
    db_commit_always(&edit, "hset", passed ? 0 : names.count); /* Else their removal counts. */

    if (passed) {
        remove_at_once(db, key, &options);
    } else if (options.deadline_ms) {
        note_fields(names);
        db_raise(db, EVENT_HASH, "hexpire", key);
        DB_EFFECT(db, S("HSETEX"), key, S("PXAT"), INT_SLICE(options.deadline_ms));
        log_fields(db, names);
    } else if (options.only_new_key || options.only_existing_key) { /* Redis has no such options. */
        DB_EFFECT(db, S("HSETEX"), key);
        if (options.plain) db_effect_add(db, S("KEEPTTL"));
        log_fields(db, names);
    }
    return reply_int(reply, 1);
}

#define WRITES(use) .flags = CMD_WRITE | CMD_FAST, .keys = {KEY_AT(1, use)}
#define FIELDS "FIELDS numfields field [field ...]"
#define TIMES "EX seconds | PX milliseconds | EXAT unix-seconds | PXAT unix-milliseconds"
#define EXPIRE_ROW(time)                                                                           \
    .arity = -6, WRITES(USE_UPDATE), .member = 5,                                                  \
    .syntax = "key " time " [NX | XX | GT | LT] " FIELDS
#define TIME_ROW                                                                                   \
    .arity = -5, .flags = CMD_READONLY | CMD_FAST, .keys = {KEY_AT(1, USE_READ)}, .member = 4,     \
    .syntax = "key " FIELDS

// clang-format off
const struct command hash_expiry_commands[] = {
    {"hexpire", cmd_hexpire, EXPIRE_ROW("seconds"),
     .summary = "Makes fields expire after some seconds."},
    {"hpexpire", cmd_hpexpire, EXPIRE_ROW("milliseconds"),
     .summary = "Makes fields expire after some milliseconds."},
    {"hexpireat", cmd_hexpireat, EXPIRE_ROW("unix-seconds"),
     .summary = "Makes fields expire at a Unix time in seconds."},
    {"hpexpireat", cmd_hpexpireat, EXPIRE_ROW("unix-milliseconds"),
     .summary = "Makes fields expire at a Unix time in milliseconds."},
    {"httl", cmd_httl, TIME_ROW,
     .summary = "Gets the seconds that fields have left."},
    {"hpttl", cmd_hpttl, TIME_ROW,
     .summary = "Gets the milliseconds that fields have left."},
    {"hexpiretime", cmd_hexpiretime, TIME_ROW,
     .summary = "Gets when fields expire, as Unix times in seconds."},
    {"hpexpiretime", cmd_hpexpiretime, TIME_ROW,
     .summary = "Gets when fields expire, as Unix times in milliseconds."},
    {"hpersist", cmd_hpersist, .arity = -5, WRITES(USE_UPDATE), .member = 4,
     .syntax = "key " FIELDS,
     .summary = "Stops fields from expiring."},
    {"hgetex", cmd_hgetex, .arity = -5, WRITES(USE_READ_UPDATE),
     .syntax = "key [" TIMES " | PERSIST] " FIELDS,
     .summary = "Gets the values of fields and changes when they expire."},
    {"hgetdel", cmd_hgetdel, .arity = -5, WRITES(USE_POP), .member = 4, .syntax = "key " FIELDS,
     .summary = "Gets the values of fields and removes them."},
    {"hsetex", cmd_hsetex, .arity = -6, .flags = CMD_WRITE | CMD_DENY_OOM | CMD_FAST,
     .keys = {KEY_AT(1, USE_UPDATE)},
     .syntax = "key [NX | XX] [FNX | FXX] [" TIMES " | KEEPTTL] "
               "FIELDS numfields field value [field value ...]",
     .summary = "Stores fields and sets when they expire."},
    {0},
};
// clang-format on
