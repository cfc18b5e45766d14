/* MIGRATE: RESTORE on another server, and then DEL here. The keys stay locked from first to last,
 * so a client finds each on one server or the other. The worker waits meanwhile. */
#include "commands/keys/dump.h"
#include "commands/keys/migrate_links.h"
#include "engine/registry/command.h"
#include "formats/resp/resp.h"
#include "net/exchange.h"
#include "store/changelog/effects.h"

enum {
    KEY_WORD = 3,
    FIRST_OPTION = 6,
    DEFAULT_TIMEOUT_MS = 1000,
    BATCH_KEYS = 64, /* So few that their replies never fill a socket while we are still sending. */
    BATCH_BYTES = 256 * 1024,
    KEY_USE = KEY_RW | KEY_ACCESS | KEY_DELETE,
};

struct plan {
    bool copy, replace;
    const struct slice *credentials, *keys;
    size_t credential_count, key_count;
};

struct migration {
    struct db *db;
    struct plan plan;
    struct exchange *target;
    struct buffer request;
    struct buffer refusal;     /* The target's first error. */
    const char *failed_action; /* What the connection broke during, or NULL. */
    size_t deleted;
};

static struct plan parse_plan(struct args *args) {
    struct plan plan = {.keys = &args->words[KEY_WORD], .key_count = 1};
    args->next = FIRST_OPTION;
    while (args_more(args)) {
        enum { COPY, REPLACE, AUTH, AUTH2, KEYS };
        int option = ARGS_PICK(args, "copy", "replace", "auth", "auth2", "keys");
        if (option == COPY) {
            plan.copy = true;
        } else if (option == REPLACE) {
            plan.replace = true;
        } else if (option == AUTH || option == AUTH2) {
            plan.credential_count = option == AUTH ? 1 : 2;
            plan.credentials = args_many(args, plan.credential_count);
        } else if (option != KEYS) {
            args_reject(args, ERR_SYNTAX);
        } else if (args->words[KEY_WORD].size > 0) {
            args_fail(args, "ERR When using MIGRATE KEYS option, the key argument must be set to "
                            "the empty string");
        } else {
            plan.key_count = args_left(args);
            plan.keys = args_many(args, plan.key_count);
        }
    }
    return plan;
}

static bool find_keys(const struct slice *words, size_t count, key_vector *keys) {
    struct args args = {.words = words, .count = count};
    struct plan plan = parse_plan(&args);
    for (size_t i = 0; i < plan.key_count; i++)
        VECTOR_PUSH(keys, (struct key_reference){(size_t)(plan.keys - words) + i, KEY_USE});
    return true;
}

static void send_request(struct migration *migration) {
    if (!exchange_send(migration->target, buffer_slice(&migration->request)))
        migration->failed_action = "writing";
    migration->request.size = 0;
}

/* Reads the next reply, and returns whether it was a success. */
static bool is_accepted(struct migration *migration) {
    if (migration->failed_action) return false;
    struct slice line = exchange_read_line(migration->target);
    if (slice_starts_with(line, S("+"))) return true;
    if (line.size < 2 || line.data[0] != '-')
        migration->failed_action = "reading";
    else if (!migration->refusal.size)
        buffer_append(&migration->refusal, slice_skip(line, 1));
    return false;
}

/* Sends AUTH and SELECT, and waits for their replies. A key sent sooner could land in the wrong
 * database. */
static bool greet(struct migration *migration, int64_t db_id) {
    const struct plan *plan = &migration->plan;
    if (plan->credentials) {
        struct slice words[3] = {S("AUTH")};
        memcpy(words + 1, plan->credentials, plan->credential_count * sizeof *words);
        resp_write_command(&migration->request, words, 1 + plan->credential_count);
    }
    resp_write_command(&migration->request, (struct slice[]){S("SELECT"), INT_SLICE(db_id)}, 2);
    send_request(migration);
    return (!plan->credentials || is_accepted(migration)) && is_accepted(migration);
}

/* The time to live is relative, as the two clocks may differ. */
static void add_restore(struct migration *migration, const struct entry *entry) {
    int64_t deadline_ms = entry_deadline(entry);
    int64_t ttl_ms = deadline_ms ? MAX(deadline_ms - db_now_ms(migration->db), 1) : 0;
    struct buffer payload = dump_payload(entry);
    const struct slice words[] = {keys_have_slots ? S("RESTORE-ASKING") : S("RESTORE"),
                                  entry_key(entry), INT_SLICE(ttl_ms), buffer_slice(&payload),
                                  S("REPLACE")};
    resp_write_command(&migration->request, words, COUNT_OF(words) - !migration->plan.replace);
    buffer_free(&payload);
}

static void delete_moved(struct migration *migration, struct slice key) {
    if (migration->plan.copy || !db_delete(migration->db, key) || !db_is_logging()) return;
    if (migration->deleted++ == 0)
        DB_EFFECT(migration->db, S("DEL"), key);
    else
        db_effect_add(migration->db, key);
}

/* Moves some of the keys from the `next`, and returns where it stopped. */
static size_t move_batch(struct migration *migration, size_t next) {
    const struct plan *plan = &migration->plan;
    struct slice sent[BATCH_KEYS];
    size_t count = 0;
    for (; next < plan->key_count && count < BATCH_KEYS && migration->request.size < BATCH_BYTES;
         next++) {
        const struct entry *entry = db_inspect(migration->db, plan->keys[next]);
        if (!entry) continue;
        add_restore(migration, entry);
        sent[count++] = plan->keys[next];
    }
    send_request(migration);
    for (size_t i = 0; i < count; i++)
        if (is_accepted(migration)) delete_moved(migration, sent[i]);
    return next;
}

static enum status reply_outcome(const struct migration *migration, struct reply *reply) {
    if (migration->refusal.size)
        return reply_error(reply, "ERR Target instance replied with error: %.*s",
                           SLICE_ARGS(migration->refusal));
    if (migration->failed_action)
        return reply_error(reply, "IOERR error or timeout %s to target instance",
                           migration->failed_action);
    return reply_ok(reply);
}

static struct buffer name_of_link(const struct args *args, const struct plan *plan) {
    struct buffer name = {0};
    resp_write_command(&name, args->words + 1, 2);
    resp_write_command(&name, plan->credentials, plan->credential_count);
    buffer_append_byte(&name, connection_requires_tls(FOR_MIGRATION));
    return name;
}

static struct exchange *open_link(const struct args *args, struct slice name, int64_t timeout_ms) {
    struct exchange *kept = migrate_links_take(name);
    if (kept) exchange_set_patience(kept, timeout_ms, NULL);
    return kept ?: exchange_open(args->words[1], args->words[2], FOR_MIGRATION, timeout_ms);
}

static enum status cmd_migrate(struct db *db, struct args *args, struct reply *reply) {
    struct migration migration = {db, parse_plan(args)};
    const struct plan *plan = &migration.plan;
    args->next = KEY_WORD + 1;
    int64_t db_id = args_int(args), timeout_ms = args_int(args);
    if (args_error(args)) return args_error(args);

    /* This also expires keys, so that no other effect comes between the words of our DEL. */
    bool any_exists = false;
    for (size_t i = 0; i < plan->key_count; i++) any_exists |= db_read(db, plan->keys[i]) != NULL;
    if (!any_exists) return reply_simple(reply, "NOKEY");

    struct buffer name = name_of_link(args, plan);
    migration.target =
        open_link(args, buffer_slice(&name), timeout_ms > 0 ? timeout_ms : DEFAULT_TIMEOUT_MS);
    if (!migration.target) {
        buffer_free(&name);
        return reply_error(reply, "IOERR error or timeout connecting to the client");
    }
    if (greet(&migration, db_id))
        for (size_t next = 0; next < plan->key_count && !migration.failed_action;)
            next = move_batch(&migration, next);
    enum status status = reply_outcome(&migration, reply);
    if (status == STATUS_OK)
        migrate_links_keep(buffer_slice(&name), migration.target);
    else
        exchange_close(migration.target);
    buffer_free(&name);
    buffer_free(&migration.request);
    buffer_free(&migration.refusal);
    return status;
}

const struct command migrate_commands[] = {
    {"migrate", cmd_migrate, .arity = -FIRST_OPTION,
     .flags = CMD_WRITE | CMD_IRREVERSIBLE | CMD_MIGRATES, .acl = ACL_KEYSPACE | ACL_DANGEROUS,
     .keys = {KEY_AT(KEY_WORD, KEY_USE), KEYS_AFTER("KEYS", -2, KEY_USE | KEY_INCOMPLETE)},
     .find_keys = find_keys,
     .syntax = "host port key destination-db timeout [COPY] [REPLACE] "
               "[AUTH password | AUTH2 username password] [KEYS key [key ...]]",
     .summary = "Moves or copies keys to another server."},
    {0},
};
