/* Commands on keys of any type. */
#include "engine/registry/command.h"
#include "engine/request/plan.h"
#include "store/entries/key_usage.h"
#include "types/type.h"

static enum status cmd_del(struct db *db, struct args *args, struct reply *reply) {
    size_t deleted = 0;
    while (args_more(args)) deleted += db_delete(db, args_next(args));
    return reply_count(reply, deleted);
}

static enum status cmd_exists(struct db *db, struct args *args, struct reply *reply) {
    size_t found = 0;
    while (args_more(args)) found += db_peek(db, args_next(args)) != NULL;
    return reply_count(reply, found);
}

static enum status cmd_touch(struct db *db, struct args *args, struct reply *reply) {
    size_t found = 0;
    while (args_more(args)) found += db_touch(db, args_next(args));
    return reply_count(reply, found);
}

static enum status cmd_type(struct db *db, struct args *args, struct reply *reply) {
    const struct entry *entry = db_peek(db, args_next(args));
    return reply_simple(reply, entry ? value_ops_of(entry_type(entry))->name : "none");
}

static enum status cmd_rename(struct db *db, struct args *args, struct reply *reply) {
    struct slice source = args_next(args), destination = args_next(args);
    if (!db_find(db, source)) return ERR_NO_SUCH_KEY;
    if (!slice_equal(source, destination)) db_rename(db, source, destination);
    return reply_ok(reply);
}

static enum status cmd_renamenx(struct db *db, struct args *args, struct reply *reply) {
    struct slice source = args_next(args), destination = args_next(args);
    if (!db_find(db, source)) return ERR_NO_SUCH_KEY;
    if (db_find(db, destination)) return reply_int(reply, 0);
    db_rename(db, source, destination);
    return reply_int(reply, 1);
}

static bool exists_in(struct db *db, int db_id, struct slice key) {
    int home = db_selected(db);
    db_select(db, db_id);
    bool exists = db_find(db, key);
    db_select(db, home);
    return exists;
}

static enum status cmd_move(struct db *db, struct args *args, struct reply *reply) {
    if (keys_have_slots && database_count() == 1)
        return reply_error(reply, "ERR MOVE is not allowed in cluster mode");
    struct slice key = args_next(args);
    int db_id = args_database(args);
    if (args_error(args)) return args_error(args);
    if (db_id == db_selected(db)) return ERR_SAME_OBJECT;
    if (!db_find(db, key) || exists_in(db, db_id, key)) return reply_int(reply, 0);
    db_move(db, key, db_id);
    return reply_int(reply, 1);
}

static enum status cmd_copy(struct db *db, struct args *args, struct reply *reply) {
    struct slice source = args_next(args), destination = args_next(args);
    int db_id = db_selected(db);
    bool replace = false;
    while (args_more(args)) {
        if (args_take(args, "REPLACE"))
            replace = true;
        else if (args_take_with(args, "DB", 1))
            db_id = args_database(args);
        else
            break;
    }
    if (!args_finish(args)) return args_error(args);
    if (db_id == db_selected(db) && slice_equal(source, destination)) return ERR_SAME_OBJECT;
    if (!db_read(db, source) || (!replace && exists_in(db, db_id, destination)))
        return reply_int(reply, 0);
    db_copy(db, source, db_id, destination);
    return reply_int(reply, 1);
}

static enum status cmd_object_encoding(struct db *db, struct args *args, struct reply *reply) {
    const struct entry *entry = db_peek(db, args_next(args));
    return entry ? reply_text(reply, entry_encoding(entry)) : reply_null(reply);
}

static enum status cmd_object_refcount(struct db *db, struct args *args, struct reply *reply) {
    return db_peek(db, args_next(args)) ? reply_int(reply, 1) : reply_null(reply);
}

static enum status refuse_untracked(struct reply *reply, const char *reason) {
    return reply_error(reply,
                       "ERR An LFU maxmemory policy is %s not tracked. Please note that when "
                       "switching between policies at runtime LRU and LFU data will take some time "
                       "to adjust.",
                       reason);
}

static enum status cmd_object_idletime(struct db *db, struct args *args, struct reply *reply) {
    const struct entry *entry = db_peek(db, args_next(args));
    if (!entry) return reply_null(reply);
    if (usage_counts_frequency()) return refuse_untracked(reply, "selected, idle time");
    return reply_int(reply, entry_idle_seconds(entry, db_now_ms(db)));
}

static enum status cmd_object_freq(struct db *db, struct args *args, struct reply *reply) {
    const struct entry *entry = db_peek(db, args_next(args));
    if (!entry) return reply_null(reply);
    if (!usage_counts_frequency()) return refuse_untracked(reply, "not selected, access frequency");
    return reply_int(reply, entry_frequency(entry, db_now_ms(db)));
}

#define OBJECT_ROW                                                                                 \
    .arity = 3, .flags = CMD_READONLY, .acl = ACL_KEYSPACE, .keys = {KEY_AT(2, USE_PEEK)},         \
    .syntax = "key"

// clang-format off
static const struct command object_subcommands[] = {
    {"encoding", cmd_object_encoding, OBJECT_ROW,
     .summary = "Names the Redis encoding nearest to how a value is held."},
    {"freq", cmd_object_freq, OBJECT_ROW,
     .summary = "Tells how often a key is used, on a logarithmic scale."},
    {"idletime", cmd_object_idletime, OBJECT_ROW,
     .summary = "Counts the seconds since a key was last used."},
    {"refcount", cmd_object_refcount, OBJECT_ROW,
     .summary = "Gives 1 for any key: values are never shared."},
    {0},
};

const struct command key_commands[] = {
    {"del", cmd_del, .arity = -2, .flags = CMD_WRITE | CMD_HAS_INVERSES, .acl = ACL_KEYSPACE,
     .keys = {KEYS_IN(1, -1, 1, KEY_RM | KEY_DELETE)}, .syntax = "key [key ...]",
     .summary = "Deletes keys. Large values are freed in the background."},
    {"unlink", cmd_del, .arity = -2, .flags = CMD_WRITE | CMD_FAST | CMD_HAS_INVERSES,
     .acl = ACL_KEYSPACE,
     .keys = {KEYS_IN(1, -1, 1, KEY_RM | KEY_DELETE)}, .syntax = "key [key ...]",
     .summary = "The same as DEL."},
    {"exists", cmd_exists, .arity = -2, .flags = CMD_READONLY | CMD_FAST, .acl = ACL_KEYSPACE,
     .keys = {KEYS_IN(1, -1, 1, USE_PEEK)}, .syntax = "key [key ...]",
     .summary = "Counts how many of the keys exist."},
    {"touch", cmd_touch, .arity = -2, .flags = CMD_READONLY | CMD_FAST, .acl = ACL_KEYSPACE,
     .keys = {KEYS_IN(1, -1, 1, USE_PEEK)}, .syntax = "key [key ...]",
     .summary = "Marks keys as just used, and counts those that exist."},
    {"type", cmd_type, .arity = 2, .flags = CMD_READONLY | CMD_FAST, .acl = ACL_KEYSPACE,
     .keys = {KEY_AT(1, USE_PEEK)}, .syntax = "key",
     .summary = "Names the type of a key's value."},
    {"rename", cmd_rename, .arity = 3, .flags = CMD_WRITE, .acl = ACL_KEYSPACE,
     .keys = {KEY_AT(1, USE_POP), KEY_AT(2, USE_OVERWRITE)}, .syntax = "key newkey",
     .further_keys = plan_follow_links,
     .summary = "Renames a key, replacing any that has the new name."},
    {"renamenx", cmd_renamenx, .arity = 3, .flags = CMD_WRITE | CMD_FAST, .acl = ACL_KEYSPACE,
     .keys = {KEY_AT(1, USE_POP), KEY_AT(2, KEY_OW | KEY_INSERT)}, .syntax = "key newkey",
     .further_keys = plan_follow_links,
     .summary = "Renames a key if the new name is free."},
    {"move", cmd_move, .arity = 3, .flags = CMD_WRITE | CMD_FAST, .acl = ACL_KEYSPACE,
     .keys = {KEY_AT(1, USE_READ_UPDATE)}, .syntax = "key db",
     .summary = "Moves a key to another database, if its name is free there."},
    {"copy", cmd_copy, .arity = -3, .flags = CMD_WRITE | CMD_DENY_OOM, .acl = ACL_KEYSPACE,
     .keys = {KEY_AT(1, USE_READ), KEY_AT(2, USE_OVERWRITE)},
     .syntax = "source destination [DB destination-db] [REPLACE]",
     .summary = "Copies a value and its expiry to another key."},
    {"object", .arity = -2, .subcommands = object_subcommands,
     .summary = "Looks at how a key is held."},
    {0},
};
// clang-format on
