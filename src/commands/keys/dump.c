/* DUMP and RESTORE: a value to and from the bytes that Redis would give it. */
#include "commands/keys/dump.h"

#include "engine/registry/command.h"
#include "engine/stats/statistics.h"
#include "formats/rdb/rdb.h"
#include "settings/settings.h"
#include "store/changelog/effects.h"
#include "store/entries/key_usage.h"
#include "store/entries/record.h"

enum { TTL_WORD = 2 };

struct buffer dump_payload(const struct entry *entry) {
    struct rdb_key key = record_of(entry);
    struct rdb_out out = {.omits_links = true};
    rdb_write_payload_value(&out, &key);
    rdb_write_payload_end(&out);
    return out.bytes;
}

static enum status cmd_dump(struct db *db, struct args *args, struct reply *reply) {
    const struct entry *entry = db_read(db, args_next(args));
    if (!entry) return reply_null(reply);
    struct buffer payload = dump_payload(entry);
    reply_string(reply, buffer_slice(&payload));
    buffer_free(&payload);
    return STATUS_OK;
}

struct restore_options {
    bool replace, is_absolute;
};

static struct restore_options parse_options(struct args *args, struct rdb_usage *usage) {
    struct restore_options options = {0};
    while (args_more(args)) {
        if (args_take(args, "replace")) {
            options.replace = true;
        } else if (args_take(args, "absttl")) {
            options.is_absolute = true;
        } else if (usage->kind != USAGE_FREQUENCY && args_take_with(args, "idletime", 1)) {
            *usage = (struct rdb_usage){USAGE_IDLE_SECONDS, args_int(args)};
            if (usage->amount < 0) args_fail(args, "ERR Invalid IDLETIME value, must be >= 0");
        } else if (usage->kind != USAGE_IDLE_SECONDS && args_take_with(args, "freq", 1)) {
            *usage = (struct rdb_usage){USAGE_FREQUENCY, args_int(args)};
            if (usage->amount < 0 || usage->amount > MAX_FREQUENCY)
                args_fail(args, "ERR Invalid FREQ value, must be >= 0 and <= 255");
        } else {
            args_reject(args, ERR_SYNTAX);
        }
    }
    return options;
}

static void log_with_deadline(struct db *db, const struct args *args, int64_t deadline_ms) {
    if (!db_is_logging()) return;
    DB_EFFECT(db, S("RESTORE"), args->words[1], INT_SLICE(deadline_ms));
    for (size_t i = TTL_WORD + 1; i < args->count; i++) db_effect_add(db, args->words[i]);
    db_effect_add(db, S("ABSTTL"));
}

static void restore(struct db *db, const struct args *args, struct rdb_key *key,
                    struct restore_options options) {
    if (key->deadline_ms && db_has_passed(db, key->deadline_ms)) {
        rdb_key_free(key);
        if (db_delete(db, key->key)) DB_EFFECT(db, S("DEL"), key->key);
        return;
    }
    db_restore(db, key);
    if (key->deadline_ms && !options.is_absolute) log_with_deadline(db, args, key->deadline_ms);
}

static enum status cmd_restore(struct db *db, struct args *args, struct reply *reply) {
    struct rdb_key key = {args_next(args)};
    struct slice ttl = args_next(args), payload = args_next(args);
    struct restore_options options = parse_options(args, &key.usage);
    if (args_error(args)) return args_error(args);
    if (!options.replace && db_find(db, key.key))
        return reply_error(reply, "BUSYKEY Target key name already exists.");
    if (!number_parse_int(ttl, &key.deadline_ms)) return ERR_NOT_INTEGER;
    if (key.deadline_ms < 0) return reply_error(reply, "ERR Invalid TTL value, must be >= 0");
    if (key.deadline_ms && !options.is_absolute)
        key.deadline_ms = MIN(key.deadline_ms, INT64_MAX - db_now_ms(db)) + db_now_ms(db);

    struct rdb_reader *reader = rdb_reader_of_payload(payload);
    if (!reader) return reply_error(reply, "ERR DUMP payload version or checksum are wrong");
    statistics_add(ENGINE_CHECKED_PAYLOADS, 1);
    bool is_sound = rdb_read_payload_value(reader, &key);
    if (is_sound) restore(db, args, &key, options);
    rdb_reader_close(reader);
    return is_sound ? reply_ok(reply) : reply_error(reply, "ERR Bad data format");
}

const struct command dump_commands[] = {
    {"dump", cmd_dump, .arity = 2, .flags = CMD_READONLY, .acl = ACL_KEYSPACE,
     .keys = {KEY_AT(1, USE_READ)}, .syntax = "key",
     .summary = "Returns a key's value as bytes that RESTORE takes."},
    {"restore", cmd_restore, .arity = -4, .flags = CMD_WRITE | CMD_DENY_OOM | CMD_HIDES_LINKS,
     .acl = ACL_KEYSPACE | ACL_DANGEROUS, .keys = {KEY_AT(1, USE_OVERWRITE)},
     .syntax = "key ttl serialized-value [REPLACE] [ABSTTL] [IDLETIME seconds] [FREQ frequency]",
     .summary = "Creates a key from the bytes that DUMP gave."},
    {"restore-asking", cmd_restore, .arity = -4,
     .flags = CMD_WRITE | CMD_DENY_OOM | CMD_ASKING | CMD_HIDES_LINKS,
     .acl = ACL_KEYSPACE | ACL_DANGEROUS, .keys = {KEY_AT(1, USE_OVERWRITE)},
     .syntax = "key ttl serialized-value [REPLACE] [ABSTTL] [IDLETIME seconds] [FREQ frequency]",
     .summary = "RESTORE as if after ASKING. MIGRATE sends it in cluster mode."},
    {0},
};

static _Atomic int64_t sanitizing;

const struct setting dump_settings[] = {
    {"sanitize-dump-payload", SETTING_CHOICE, &sanitizing,
     .choices = (const char *const[]){"no", "yes", "clients", NULL}, .flags = SETTING_INERT,
     .summary = "Payloads and snapshots are always checked in full."},
    {0},
};
