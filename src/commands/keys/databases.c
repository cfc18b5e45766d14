/* Commands on whole databases. */
#include "store/databases.h"

#include "commands/common/scan.h"
#include "engine/client/client.h"
#include "engine/client/client_wait.h"
#include "settings/settings.h"
#include "store/entries/reaper.h"
#include "store/flush.h"
#include "store/keyspace/census.h"
#include "store/keyspace/lock_rules.h"
#include "text/glob.h"
#include "types/type.h"

static enum status cmd_select(struct db *db, struct args *args, struct reply *reply) {
    int db_id = args_database(args);
    if (args_error(args) == ERR_DB_RANGE && keys_have_slots && database_count() == 1)
        return reply_error(reply, "ERR SELECT is not allowed in cluster mode");
    if (args_error(args)) return args_error(args);
    db_select(db, db_id);
    return reply_ok(reply);
}

static enum status cmd_dbsize(struct db *db, struct args *args, struct reply *reply) {
    bool must_stand = db_uses_token(db); /* The rest of a transaction or script may rely on it. */
    return reply_count(reply,
                       must_stand ? db_key_count(db) : census_key_count(db, db_selected(db)));
}

static enum status cmd_randomkey(struct db *db, struct args *args, struct reply *reply) {
    const struct entry *entry = db_random(db);
    return entry ? reply_string(reply, entry_key(entry)) : reply_null(reply);
}

static int only_slot_for(const struct scan *scan) {
    return keys_have_slots && scan->pattern.data ? slot_of_pattern(scan->pattern) : NO_SLOT;
}

static enum status cmd_keys(struct db *db, struct args *args, struct reply *reply) {
    struct scan scan = scan_into(reply);
    scan.pattern = args_next(args);
    if (!glob_is_affordable(scan.pattern)) return ERR_COSTLY_PATTERN;
    db_each(db, only_slot_for(&scan), scan_visit_key, &scan);
    return reply_array_at(reply, scan.mark, scan.emitted);
}

static enum status cmd_scan(struct db *db, struct args *args, struct reply *reply) {
    struct scan scan = scan_start(args, reply);
    if (!scan_parse_options(&scan, args, SCAN_WITH_TYPE)) return args_error(args);
    int only_slot = only_slot_for(&scan);
    do scan.cursor = db_scan(db, scan.cursor, only_slot, scan_visit_key, &scan);
    while (scan_goes_on(&scan));
    return scan_finish(&scan);
}

static _Atomic int64_t flushes_lazily;

static void answer_flush(void *client) {
    struct reply reply = {0};
    memory_flush_thread();
    memory_purge();
    reply_ok(&reply);
    wait_answer(client, &reply);
}

/* A SYNC flush blocks only its caller, until the reaper has freed the memory. A transaction or a
 * script cannot block, so there the memory is freed at once. */
static enum status flush(struct db *db, struct args *args, struct reply *reply, int db_id) {
    bool is_sync = args_take(args, "SYNC") || !(args_take(args, "ASYNC") || flushes_lazily);
    if (!args_finish(args)) return args_error(args);
    bool frees_now = is_sync && !args->blocker && !(args->caller->flags & CLIENT_REPLAYING);
    bool is_freed = db_flush(db, db_id, frees_now ? FREE_NOW : FREE_SOON);
    if (is_freed || !is_sync || !args->blocker) return reply_ok(reply);
    wait_begin_claimed(args->blocker);
    reaper_defer(answer_flush, args->blocker, 0);
    return STATUS_OK;
}

static enum status cmd_flushdb(struct db *db, struct args *args, struct reply *reply) {
    return flush(db, args, reply, db_selected(db));
}

static enum status cmd_flushall(struct db *db, struct args *args, struct reply *reply) {
    return flush(db, args, reply, ALL_DATABASES);
}

static enum status cmd_swapdb(struct db *db, struct args *args, struct reply *reply) {
    if (keys_have_slots) return reply_error(reply, "ERR SWAPDB is not allowed in cluster mode");
    int64_t first = args_int_in(args, INT32_MIN, INT32_MAX, "ERR invalid first DB index");
    int64_t second = args_int_in(args, INT32_MIN, INT32_MAX, "ERR invalid second DB index");
    if (args_error(args)) return args_error(args);
    if (MIN(first, second) < 0 || MAX(first, second) >= database_count()) return ERR_DB_RANGE;
    if (first != second) db_swap(db, (int)first, (int)second);
    return reply_ok(reply);
}

// clang-format off
const struct command database_commands[] = {
    {"select", cmd_select, .arity = 2,
     .flags = CMD_ANY_STATE | CMD_FAST | CMD_HAS_INVERSES | CMD_HIDES_LINKS, .acl = ACL_CONNECTION,
     .syntax = "index", .summary = "Switches this connection to another database."},
    {"dbsize", cmd_dbsize, .arity = 1, .flags = CMD_READONLY | CMD_FAST | CMD_COUNTS_KEYS,
     .acl = ACL_KEYSPACE, .summary = "Counts the keys in the database."},
    {"randomkey", cmd_randomkey, .arity = 1, .flags = CMD_READONLY | CMD_NEEDS_TOKEN, .acl = ACL_KEYSPACE,
     .summary = "Picks a key at random."},
    {"keys", cmd_keys, .arity = 2, .flags = CMD_READONLY | CMD_NEEDS_TOKEN,
     .acl = ACL_KEYSPACE | ACL_DANGEROUS, .syntax = "pattern",
     .summary = "Lists every key that matches a pattern. Other commands wait for it."},
    {"scan", cmd_scan, .arity = -2, .flags = CMD_READONLY | CMD_NEEDS_TOKEN, .acl = ACL_KEYSPACE,
     .syntax = "cursor [MATCH pattern] [COUNT count] [TYPE type]",
     .summary = "Lists keys a few at a time."},
    {"flushdb", cmd_flushdb, .arity = -1, .flags = CMD_WRITE | CMD_NEEDS_TOKEN,
     .acl = ACL_KEYSPACE | ACL_DANGEROUS, .syntax = "[ASYNC | SYNC]",
     .summary = "Deletes every key in the database."},
    {"flushall", cmd_flushall, .arity = -1, .flags = CMD_WRITE | CMD_NEEDS_TOKEN,
     .acl = ACL_KEYSPACE | ACL_DANGEROUS, .syntax = "[ASYNC | SYNC]",
     .summary = "Deletes every key in every database."},
    {"swapdb", cmd_swapdb, .arity = 3, .flags = CMD_WRITE | CMD_FAST | CMD_NEEDS_TOKEN,
     .acl = ACL_KEYSPACE | ACL_DANGEROUS, .syntax = "index1 index2",
     .summary = "Exchanges the contents of two databases."},
    {0},
};
// clang-format on

const struct setting database_settings[] = {
    {"lazyfree-lazy-user-flush", SETTING_BOOL, &flushes_lazily,
     .summary = "Whether FLUSHDB and FLUSHALL are ASYNC unless they say SYNC."},
    {0},
};
