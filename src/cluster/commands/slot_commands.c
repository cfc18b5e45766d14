/* The subcommands of CLUSTER that say whose a slot is. */
#include <inttypes.h>

#include "base/clock.h"
#include "cluster/commands/errands.h"
#include "cluster/commands/setslot.h"
#include "cluster/map/map_edits.h"
#include "cluster/peers/peers.h"
#include "cluster/view/view.h"
#include "store/keyspace/census.h"

static struct slot_set args_slots(struct args *args) {
    struct slot_set slots = {0};
    bool are_ranges = strstr(args->command, "range");
    if (are_ranges && args_left(args) % 2) args_reject(args, ERR_ARITY);
    while (are_ranges && args_more(args)) args_slot_range(args, &slots);
    while (args_more(args)) {
        unsigned slot = args_slot(args);
        if (slot_set_has(&slots, slot))
            args_fail(args, "ERR Slot %u specified multiple times", slot);
        slot_set_add(&slots, slot);
    }
    return slots;
}

/* In Redis, DELSLOTS of another node's slot only makes this one doubt whose it is, until it next
 * hears gossip. `redis-cli --cluster fix` uses that moment to take the slot with ADDSLOTS. */
enum { DOUBT_MS = 2000 };
static _Atomic int doubted_slot = NO_SLOT;
static _Atomic int64_t doubted_ms;

static bool is_doubted(const struct cluster_map *map, const struct slot_set *slots, int slot) {
    return slot == doubted_slot && clock_steady_ms() - doubted_ms < DOUBT_MS &&
           slot_set_count(slots) == 1 && !slot_move(map, (unsigned)slot) &&
           slot_owner(map, (unsigned)slot) != my_group(map);
}

static void add_slots(struct cluster_map *map, void *slots, struct buffer *error) {
    struct slot_set assigned = assigned_slots(map);
    int busy = slot_set_first_common(&assigned, slots);
    if (busy != NO_SLOT && !is_doubted(map, slots, busy))
        buffer_printf(error, "Slot %d is already busy", busy);
    else if (!i_am_master(map))
        buffer_append(error, S("A replica cannot have slots"));
    else if (busy == NO_SLOT || setslot_warn_owner(map, (unsigned)busy, error))
        map_give_slots(map, my_group(map), slots);
}

static enum status cmd_addslots(struct db *db, struct args *args, struct reply *reply) {
    if (!errand_is_here(args)) return errand_send(args, reply);
    struct slot_set slots = args_slots(args);
    return args_error(args) ? args_error(args) : reply_change(db, reply, add_slots, &slots);
}

/* There is one map, so this would take a slot from its owner everywhere. */
static void delete_slots(struct cluster_map *map, void *context, struct buffer *error) {
    struct slot_set unassigned = *(const struct slot_set *)context, assigned = assigned_slots(map);
    slot_set_remove_all(&unassigned, &assigned);
    if (!slot_set_is_empty(&unassigned))
        buffer_printf(error, "Slot %u is already unassigned", slot_set_next(&unassigned, 0));
    EACH_GROUP (group, map) {
        int slot = slot_set_first_common(&group->slots, context);
        if (!error->size && slot != NO_SLOT && !is_me(map, group->master) &&
            !peer_has_failed(group->master))
            buffer_printf(
                error,
                "Slot %d belongs to node %s, which alone may give it up unless it has failed", slot,
                group->master.text);
    }
    int moving = first_moving_slot(map, context);
    if (!error->size && moving != NO_SLOT)
        buffer_printf(error, "Slot %d is in an atomic migration", moving);
    map_give_slots(map, NULL, context);
}

static void delete_or_doubt(struct cluster_map *map, void *slots, struct buffer *error) {
    unsigned slot = slot_set_next(slots, 0);
    const struct group *owner = slot_owner(map, slot);
    if (slot_set_count(slots) > 1 || !owner || is_me(map, owner->master) ||
        peer_has_failed(owner->master)) {
        delete_slots(map, slots, error);
        return;
    }
    doubted_slot = (int)slot;
    doubted_ms = clock_steady_ms();
}

static enum status cmd_delslots(struct db *db, struct args *args, struct reply *reply) {
    if (!errand_is_here(args)) return errand_send(args, reply);
    struct slot_set slots = args_slots(args);
    return args_error(args) ? args_error(args) : reply_change(db, reply, delete_or_doubt, &slots);
}

static void flush_slots(struct cluster_map *map, void *db, struct buffer *error) {
    struct slot_set slots = i_am_master(map) ? my_group(map)->slots : (struct slot_set){0};
    if (census_has_keys(db))
        buffer_append(error, S("DB must be empty to perform CLUSTER FLUSHSLOTS."));
    else
        delete_slots(map, &slots, error);
}

static enum status cmd_flushslots(struct db *db, struct args *args, struct reply *reply) {
    if (!errand_is_here(args)) return errand_send(args, reply);
    return reply_change(db, reply, flush_slots, db);
}

/* Epochs. They settle nothing here, but tools set them and expect them to rise. */

struct bump {
    bool is_made;
    int64_t epoch;
};

static void bump_epoch(struct cluster_map *map, void *context, struct buffer *error) {
    bool is_made = map_bump_epoch(map, my_group(map));
    *(struct bump *)context = (struct bump){is_made, my_group(map)->epoch};
}

static enum status cmd_bumpepoch(struct db *db, struct args *args, struct reply *reply) {
    if (!errand_is_here(args)) return errand_send(args, reply);
    struct buffer text = {0};
    struct bump bump;
    if (change_map(db, bump_epoch, &bump, &text) != CHANGE_MADE) return reply_outcome(reply, &text);
    buffer_printf(&text, "%s %" PRId64, bump.is_made ? "BUMPED" : "STILL", bump.epoch);
    reply_simple(reply, buffer_text(&text));
    buffer_free(&text);
    return STATUS_OK;
}

static void set_epoch(struct cluster_map *map, void *context, struct buffer *error) {
    if (map->records[NODES].count > 1)
        buffer_append(error, S("The user can assign a config epoch only when the node does not "
                               "know any other node."));
    else if (my_group(map)->epoch)
        buffer_append(error, S("Node config epoch is already non-zero"));
    my_group(map)->epoch = *(const int64_t *)context;
    map->head.epoch = MAX(map->head.epoch, my_group(map)->epoch);
}

static enum status cmd_set_config_epoch(struct db *db, struct args *args, struct reply *reply) {
    if (!errand_is_here(args)) return errand_send(args, reply);
    int64_t epoch = args_int(args);
    if (epoch < 0 || epoch > INT64_MAX / 2)
        args_fail(args, "ERR Invalid config epoch specified: %" PRId64, epoch);
    return args_error(args) ? args_error(args) : reply_change(db, reply, set_epoch, &epoch);
}

// clang-format off
const struct command cluster_slot_commands[] = {
    {"addslots", cmd_addslots, .parent = "cluster", .arity = -3, .flags = CHANGES_MAP,
     .syntax = "slot [slot ...]", .summary = "Gives this node slots that have no owner."},
    {"addslotsrange", cmd_addslots, .parent = "cluster", .arity = -4, .flags = CHANGES_MAP,
     .syntax = "start-slot end-slot [start-slot end-slot ...]",
     .summary = "Gives this node ranges of slots that have no owner."},
    {"delslots", cmd_delslots, .parent = "cluster", .arity = -3, .flags = CHANGES_MAP,
     .syntax = "slot [slot ...]",
     .summary = "Leaves slots of this node, or of a failed one, with no owner."},
    {"delslotsrange", cmd_delslots, .parent = "cluster", .arity = -4, .flags = CHANGES_MAP,
     .syntax = "start-slot end-slot [start-slot end-slot ...]",
     .summary = "Leaves ranges of slots of this node, or of a failed one, with no owner."},
    {"flushslots", cmd_flushslots, .parent = "cluster", .arity = 2, .flags = CHANGES_MAP,
     .summary = "Gives up all the slots of this node, which must have no keys."},
    {"bumpepoch", cmd_bumpepoch, .parent = "cluster", .arity = 2, .flags = CHANGES_MAP,
     .summary = "Gives this node the latest config epoch."},
    {"set-config-epoch", cmd_set_config_epoch, .parent = "cluster", .arity = 3,
     .flags = CHANGES_MAP, .syntax = "config-epoch", .summary = "Sets a new node's config epoch."},
    {0},
};
// clang-format on
