/* DEBUG, as far as tools and test suites use it. As in Redis it is one command, so that ACL rules
 * and statistics know none of its subcommands. */
#include <inttypes.h>
#include <signal.h>
#include <unistd.h>

#include "base/log.h"
#include "commands/keys/dump.h"
#include "engine/admission/pause.h"
#include "engine/client/limits.h"
#include "formats/rdb/rdb.h"
#include "replication/state/history.h"
#include "server/config/privileges.h"
#include "server/debug/digest.h"
#include "server/debug/reload.h"
#include "server/info/status.h"
#include "store/changelog/effects.h"
#include "store/databases.h"
#include "store/entries/key_usage.h"
#include "store/reclaim/sweeper.h"

/* Looking at data */

static const struct entry *next_entry(struct client *client, struct args *args) {
    return db_stored_entry(client_db(client), client->db_id, args_next(args));
}

static enum status show_object(struct client *client, struct args *args, struct reply *reply) {
    enum { PAYLOAD_FRAMING = 1 + 2 + RDB_CHECKSUM_SIZE }; /* The type, version and checksum. */
    const struct entry *entry = next_entry(client, args);
    if (!entry) return reply_error(reply, "ERR no such key");
    int64_t now_ms = db_now_ms(client_db(client)), idle = entry_idle_seconds(entry, now_ms);
    struct buffer payload = dump_payload(entry), line = {0};
    buffer_printf(&line,
                  "Value at:%p refcount:1 encoding:%s serializedlength:%zu lru:%" PRId64
                  " lru_seconds_idle:%" PRId64,
                  (const void *)entry, entry_encoding(entry), payload.size - PAYLOAD_FRAMING,
                  status_lru_clock(now_ms - idle * 1000), idle);
    reply_simple(reply, buffer_text(&line));
    buffer_free(&line);
    buffer_free(&payload);
    return STATUS_OK;
}

static enum status reply_digest(struct reply *reply, struct digest digest) {
    struct buffer text = {0};
    for (size_t i = 0; i < sizeof digest.bytes; i++) buffer_printf(&text, "%02x", digest.bytes[i]);
    reply_simple(reply, buffer_text(&text));
    buffer_free(&text);
    return STATUS_OK;
}

static enum status show_digest(struct client *client, struct args *args, struct reply *reply) {
    return reply_digest(reply, digest_of_all(client_db(client)));
}

static enum status show_digests(struct client *client, struct args *args, struct reply *reply) {
    reply_array(reply, args_left(args));
    while (args_more(args)) {
        const struct entry *entry = next_entry(client, args);
        reply_digest(reply, entry ? digest_of_value(entry) : (struct digest){0});
    }
    return STATUS_OK;
}

/* Changing data and the server */

static enum status populate(struct client *client, struct args *args, struct reply *reply) {
    struct db *db = client_db(client);
    int64_t count = args_count(args);
    struct slice prefix = args_more(args) ? args_next(args) : S("key");
    size_t size = args_more(args) ? (size_t)args_count(args) : 0;
    if (args_error(args)) return args_error(args);
    if (size > (size_t)limits_bulk_size(client))
        return reply_error(reply, "ERR string exceeds maximum allowed size (proto-max-bulk-len)");
    struct buffer key = {0}, value = {0};
    for (int64_t i = 0; i < count; i++) {
        key.size = value.size = 0;
        buffer_append(&key, prefix);
        buffer_printf(&key, ":%" PRId64, i);
        if (db_find(db, buffer_slice(&key))) continue;
        buffer_printf(&value, "value:%" PRId64, i);
        if (size > value.size) memset(buffer_reserve(&value, size), 0, size - value.size);
        db_set_string_quietly(db, buffer_slice(&key),
                              (struct slice){value.data, size ? size : value.size}, NO_DEADLINE);
    }
    buffer_free(&key);
    buffer_free(&value);
    db_effect_none(db);
    return reply_ok(reply);
}

/* Tests use it to make a server look hung, so even PING must wait. */
static enum status sleep_awhile(struct client *client, struct args *args, struct reply *reply) {
    enum { LONGEST_SECONDS = 365 * 24 * 60 * 60 };
    double seconds = args_double(args);
    if (args_error(args)) return args_error(args);
    int64_t end_us = clock_steady_us() + (int64_t)(MAX(MIN(seconds, LONGEST_SECONDS), 0) * 1e6);
    pause_begin(client_db(client), PAUSE_FOR_DEBUG, PAUSE_ALL, INT64_MAX);
    for (int64_t left_us; (left_us = end_us - clock_steady_us()) > 0;)
        usleep((useconds_t)MIN(left_us, 999999));
    pause_end(PAUSE_FOR_DEBUG);
    return reply_ok(reply);
}

static enum status set_active_expire(struct client *client, struct args *args,
                                     struct reply *reply) {
    bool is_on = args_int(args);
    if (args_error(args)) return args_error(args);
    db_lock_all(client_db(client));
    sweepers_allow(is_on);
    return reply_ok(reply);
}

static enum status allow_expired(struct client *client, struct args *args, struct reply *reply) {
    bool is_on = args_int(args);
    if (args_error(args)) return args_error(args);
    db_lock_all(client_db(client));
    expiry_hold(HOLD_DEBUG, is_on);
    return reply_ok(reply);
}

static enum status change_id(struct client *client, struct args *args, struct reply *reply) {
    db_lock_all(client_db(client));
    history_change_id();
    return reply_ok(reply);
}

static enum status replicate(struct client *client, struct args *args, struct reply *reply) {
    db_effect_for_replicas(client_db(client), args->words + args->next, args_left(args));
    return reply_ok(reply);
}

static enum status write_to_log(struct client *client, struct args *args, struct reply *reply) {
    struct slice message = args_next(args);
    log_write(LOG_WARNING, "DEBUG LOG: %.*s", SLICE_ARGS(message));
    return reply_ok(reply);
}

static enum status crash(struct client *client, struct args *args, struct reply *reply) {
    if (slice_is(args->words[1], "segfault")) raise(SIGSEGV);
    log_panic("DEBUG %.*s asked for a crash", SLICE_ARGS(args->words[1]));
}

/* For testing clients */

static enum status send_error(struct client *client, struct args *args, struct reply *reply) {
    struct slice text = args_next(args);
    return reply_error(reply, "%.*s", SLICE_ARGS(text));
}

/* Clients' test suites compare these with what Redis sends. A push comes after the reply. */
static const struct sample {
    const char *name, *resp2, *resp3;
} samples[] = {
    {"string", "$11\r\nHello World\r\n"},
    {"integer", ":12345\r\n"},
    {"double", "$5\r\n3.141\r\n", ",3.141\r\n"},
    {"bignum", "$37\r\n1234567999999999999999999999999999999\r\n",
     "(1234567999999999999999999999999999999\r\n"},
    {"null", "$-1\r\n", "_\r\n"},
    {"array", "*3\r\n:0\r\n:1\r\n:2\r\n"},
    {"set", "*3\r\n:0\r\n:1\r\n:2\r\n", "~3\r\n:0\r\n:1\r\n:2\r\n"},
    {"map", "*6\r\n:0\r\n:0\r\n:1\r\n:1\r\n:2\r\n:0\r\n",
     "%3\r\n:0\r\n#f\r\n:1\r\n#t\r\n:2\r\n#f\r\n"},
    {"attrib", "$39\r\nSome real reply following the attribute\r\n",
     "|1\r\n$14\r\nkey-popularity\r\n*2\r\n$7\r\nkey:123\r\n:90\r\n"
     "$39\r\nSome real reply following the attribute\r\n"},
    {"push", NULL,
     "$40\r\nSome real reply following the push reply\r\n"
     ">2\r\n$16\r\nserver-cpu-usage\r\n:42\r\n"},
    {"verbatim", "$25\r\nThis is a verbatim\nstring\r\n",
     "=29\r\ntxt:This is a verbatim\nstring\r\n"},
    {"true", ":1\r\n", "#t\r\n"},
    {"false", ":0\r\n", "#f\r\n"},
};

static enum status send_sample(struct client *client, struct args *args, struct reply *reply) {
    for (const struct sample *sample = samples; sample < samples + COUNT_OF(samples); sample++) {
        if (!args_take(args, sample->name)) continue;
        const char *bytes = reply->resp3 && sample->resp3 ? sample->resp3 : sample->resp2;
        if (!bytes) return reply_error(reply, "ERR RESP2 is not supported by this command");
        buffer_append(&reply->bytes, slice_of(bytes));
        return STATUS_OK;
    }
    return reply_error(reply,
                       "ERR Wrong protocol type name. Please use one of the following: "
                       "string|integer|double|bignum|null|array|set|map|attrib|push|verbatim|"
                       "true|false");
}

/* The command */

static client_handler send_help;

// clang-format off
static const struct action {
    const char *name;
    client_handler *run;
    size_t least_words, most_words; /* After the name. */
    const char *syntax, *summary;
} actions[] = {
    {"OBJECT", show_object, 1, 1, " key",
     "Shows a value's encoding, serialized length and idle time."},
    {"DIGEST", show_digest, 0, 0, "", "Gives a fingerprint of all the data."},
    {"DIGEST-VALUE", show_digests, 0, SIZE_MAX, " [key ...]", "Gives a fingerprint of each value."},
    {"RELOAD", debug_reload, 0, SIZE_MAX, " [NOSAVE] [NOFLUSH] [MERGE]",
     "Saves a snapshot, and replaces the data with it."},
    {"LOADAOF", debug_load_log, 0, 0, "", "Replaces the data with what the append-only log has."},
    {"POPULATE", populate, 1, 3, " count [prefix [size]]",
     "Creates string keys, which reach neither the log nor replicas."},
    {"SLEEP", sleep_awhile, 1, 1, " seconds", "Stops the whole server for a time."},
    {"SET-ACTIVE-EXPIRE", set_active_expire, 1, 1, " <0 | 1>",
     "With 0, expired keys and fields stay until they are touched."},
    {"SET-ALLOW-ACCESS-EXPIRED", allow_expired, 1, 1, " <0 | 1>",
     "With 1, deadlines mean nothing."},
    {"CHANGE-REPL-ID", change_id, 0, 0, "", "Makes each replica's next sync a full one."},
    {"REPLICATE", replicate, 1, SIZE_MAX, " word [word ...]", "Sends a command to replicas alone."},
    {"PROTOCOL", send_sample, 1, 1, " type", "Replies with a sample of a RESP type."},
    {"ERROR", send_error, 1, 1, " text", "Replies with that error."},
    {"LOG", write_to_log, 1, 1, " text", "Writes a line to the log."},
    {"SEGFAULT", crash, 0, 0, "", "Crashes the server."},
    {"PANIC", crash, 0, 0, "", "Crashes the server."},
    {"OOM", crash, 0, 0, "", "Crashes the server."},
    {"ASSERT", crash, 0, 0, "", "Crashes the server."},
    {"HELP", send_help, 0, 0, "", "Lists the subcommands."},
};
// clang-format on

static enum status send_help(struct client *client, struct args *args, struct reply *reply) {
    struct buffer line = {0};
    reply_array(reply, 1 + 2 * COUNT_OF(actions));
    reply_simple(reply, "DEBUG <subcommand> [<arg> [value] [opt] ...]. Subcommands are:");
    for (size_t i = 0; i < 2 * COUNT_OF(actions); i++, line.size = 0) {
        const struct action *action = &actions[i / 2];
        buffer_printf(&line, "%s%s", i % 2 ? "    " : action->name,
                      i % 2 ? action->summary : action->syntax);
        reply_simple(reply, buffer_text(&line));
    }
    buffer_free(&line);
    return STATUS_OK;
}

static enum status cmd_debug(struct client *client, struct args *args, struct reply *reply) {
    if (!client_has_privilege(client, TO_DEBUG))
        return reply_unprivileged(reply, "DEBUG", "enable-debug-command");
    for (const struct action *action = actions; action < actions + COUNT_OF(actions); action++)
        if (args_take(args, action->name))
            return args_left(args) < action->least_words || args_left(args) > action->most_words
                       ? ERR_SUBCOMMAND
                       : action->run(client, args, reply);
    return ERR_SUBCOMMAND;
}

const struct command debug_commands[] = {
    {"debug", .run_for_client = cmd_debug, .arity = -2,
     .flags = CMD_ADMIN | CMD_NO_SCRIPT | CMD_ANY_STATE | CMD_NEEDS_TOKEN,
     .syntax = "subcommand [arg ...]",
     .summary =
         "Looks into the server or disturbs it, for tools and tests. DEBUG HELP lists the ways."},
    {0},
};
