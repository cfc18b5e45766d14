/* Commands about the keys of slots. */
#include "cluster/commands/errands.h"
#include "cluster/view/trimming.h"
#include "cluster/view/view.h"
#include "commands/common/replay.h"
#include "store/changelog/effects.h"
#include "store/databases.h"
#include "store/keyspace/census.h"
#include "store/keyspace/hidden_slots.h"

static enum status cmd_keyslot(struct db *db, struct args *args, struct reply *reply) {
    return keys_have_slots ? reply_int(reply, slot_of(args_next(args)))
                           : reply_no_cluster(args, reply);
}

static enum status cmd_countkeysinslot(struct db *db, struct args *args, struct reply *reply) {
    if (!keys_have_slots) return reply_no_cluster(args, reply);
    int64_t slot = args_int(args);
    if (slot < 0 || slot >= SLOT_COUNT) args_fail(args, "ERR Invalid slot");
    if (args_error(args)) return args_error(args);
    size_t keys = db_slot_key_count(db, db_selected(db), (unsigned)slot);
    return reply_count(reply, slot_is_hidden((unsigned)slot) ? 0 : keys);
}

static void reply_key(const struct entry *entry, void *reply) {
    reply_string(reply, entry_key(entry));
}

static enum status cmd_getkeysinslot(struct db *db, struct args *args, struct reply *reply) {
    if (!keys_have_slots) return reply_no_cluster(args, reply);
    int64_t slot = args_int(args), most = args_int(args);
    if (slot < 0 || slot >= SLOT_COUNT || most < 0)
        args_fail(args, "ERR Invalid slot or number of keys");
    if (args_error(args)) return args_error(args);
    size_t mark = reply_mark(reply);
    return reply_array_at(reply, mark,
                          db_slot_each(db, (unsigned)slot, (size_t)most, reply_key, reply));
}

/* Deleting */

struct harvest {
    const struct slot_set *slots;
    VECTOR(struct slice *) keys;
};

static void gather_key(const struct entry *entry, void *context) {
    struct harvest *harvest = context;
    struct slice key = entry_key(entry);
    if (slot_set_has(harvest->slots, slot_of(key)))
        VECTOR_PUSH(&harvest->keys, words_copy(&key, 1));
}

/* A server that is in no cluster gets this from a master or a log that was. It has to look at every
 * key. */
static void delete_one_by_one(struct db *db, const struct slot_set *slots) {
    struct harvest harvest = {slots};
    int selected = db_selected(db);
    census_vector databases = census_take(db);
    for (size_t i = 0; i < databases.count; i++) {
        db_select(db, databases.items[i].db_id);
        uint64_t cursor = 0;
        do {
            cursor = db_scan(db, cursor, NO_SLOT, gather_key, &harvest);
            for (; harvest.keys.count; memory_free(harvest.keys.items[--harvest.keys.count])) {
                struct slice key = *harvest.keys.items[harvest.keys.count - 1];
                if (db_delete(db, key)) DB_EFFECT(db, S("DEL"), key);
            }
        } while (cursor);
    }
    db_select(db, selected);
    VECTOR_FREE(&databases);
    VECTOR_FREE(&harvest.keys);
}

static enum status delete_slots(struct db *db, struct args *args, struct reply *reply,
                                const struct slot_set *slots) {
    if (!keys_have_slots && !args_are_replayed(args)) return reply_no_cluster(args, reply);
    if (!keys_have_slots) {
        delete_one_by_one(db, slots);
        return reply_ok(reply);
    }
    int moving = first_moving_slot(view_now(), slots);
    if (moving != NO_SLOT && !args_are_replayed(args))
        return reply_error(reply, "ERR Slot %d is in an atomic migration", moving);
    trim_slots(db, slots);
    return reply_ok(reply);
}

static enum status cmd_trimslots(struct db *db, struct args *args, struct reply *reply) {
    if (!args_take(args, "RANGES")) return reply_error(reply, "ERR missing ranges argument");
    int64_t ranges = args_int_in(args, 1, SLOT_COUNT, "ERR invalid number of ranges");
    if (2 * (size_t)ranges != args_left(args)) args_fail(args, "ERR invalid number of ranges");
    struct slot_set slots = {0};
    while (args_more(args)) args_slot_range(args, &slots);
    bool is_checked = keys_have_slots && !args_are_replayed(args);
    int own = is_checked ? slot_set_first_common(&my_group(view_now())->slots, &slots) : NO_SLOT;
    if (own != NO_SLOT) args_fail(args, "ERR the slot %d is served by this node", own);
    return args_error(args) ? args_error(args) : delete_slots(db, args, reply, &slots);
}

/* The keys vanish at once either way. */
static enum status cmd_flushslot(struct db *db, struct args *args, struct reply *reply) {
    struct slot_set slots = {0};
    slot_set_add(&slots, args_slot(args));
    ARGS_PICK(args, "SYNC", "ASYNC");
    return args_finish(args) ? delete_slots(db, args, reply, &slots) : args_error(args);
}

static enum status cmd_asking(struct client *client, struct args *args, struct reply *reply) {
    if (!keys_have_slots) return reply_no_cluster(args, reply);
    client->flags |= CLIENT_ASKING;
    return reply_ok(reply);
}

// clang-format off
const struct command cluster_key_commands[] = {
    {"keyslot", cmd_keyslot, .parent = "cluster", .arity = 3, .flags = CMD_ANY_STATE,
     .syntax = "key", .summary = "Tells which slot a key belongs to."},
    {"countkeysinslot", cmd_countkeysinslot, .parent = "cluster", .arity = 3,
     .flags = CMD_STALE | CMD_NEEDS_TOKEN, .syntax = "slot",
     .summary = "Counts this node's keys in a slot."},
    {"getkeysinslot", cmd_getkeysinslot, .parent = "cluster", .arity = 4,
     .flags = CMD_STALE | CMD_NEEDS_TOKEN, .syntax = "slot count",
     .summary = "Lists some of this node's keys in a slot."},
    {"flushslot", cmd_flushslot, .parent = "cluster", .arity = -3,
     .flags = CMD_WRITE | CMD_ADMIN | CMD_NO_ASYNC_LOADING | CMD_NEEDS_TOKEN, .acl = ACL_KEYSPACE,
     .syntax = "slot [ASYNC | SYNC]", .summary = "Deletes this node's keys in a slot."},
    {"trimslots", cmd_trimslots, .arity = -5, .flags = CMD_WRITE | CMD_NEEDS_TOKEN,
     .acl = ACL_KEYSPACE | ACL_DANGEROUS,
     .syntax = "RANGES numranges startslot endslot [startslot endslot ...]",
     .summary = "Deletes the keys of slots that this node does not serve."},
    {"asking", .run_for_client = cmd_asking, .arity = 1, .flags = CMD_FAST, .acl = ACL_CONNECTION,
     .summary = "Lets the next command use a slot that this node is importing."},
    {0},
};
// clang-format on
