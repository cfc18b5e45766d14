#include "cluster/commands/setslot.h"

#include "cluster/commands/errands.h"
#include "cluster/map/map_edits.h"
#include "cluster/map/slot_text.h"
#include "cluster/peers/peers.h"
#include "cluster/sync/watcher.h"
#include "cluster/view/view.h"
#include "commands/common/replay.h"
#include "replication/state/role.h"
#include "store/databases.h"
#include "text/number.h"

enum action { IMPORTING, MIGRATING, STABLE, NODE };
static const char *const action_names[] = {"IMPORTING", "MIGRATING", "STABLE", "NODE", NULL};

struct order {
    struct db *db;
    unsigned slot;
    enum action action;
    struct slice node;
};

/* Marks */

static void set_mark(struct cluster_map *map, const struct order *order) {
    struct mark mark = {order->slot, order->action == IMPORTING};
    map_unmark(map, order->slot);
    if (order->action < STABLE && id_read(order->node, &mark.other_end)) map_mark(map, mark);
}

static void check_order(const struct cluster_map *map, const struct order *order,
                        struct buffer *error) {
    bool is_own = slot_set_has(&my_group(map)->slots, order->slot);
    if (!i_am_master(map)) {
        buffer_append(error, S("Please use SETSLOT only with masters."));
    } else if (slot_move(map, order->slot)) {
        buffer_printf(error, "Slot %u is in an atomic migration", order->slot);
    } else if (order->action == IMPORTING && is_own) {
        buffer_printf(error, "I'm already the owner of hash slot %u", order->slot);
    } else if (order->action == MIGRATING && !is_own) {
        buffer_printf(error, "I'm not the owner of hash slot %u", order->slot);
    } else if (order->action != STABLE) {
        const struct node *node = node_or_error(
            map, order->node, order->action == NODE ? "Unknown node" : "I don't know about node",
            error);
        if (node && !node_is_master(map, node))
            buffer_append(error, S("Target node is not a master"));
    }
}

static int try_to_mark(const struct order *order, struct buffer *error) {
    struct view_edit edit = view_begin(order->db);
    check_order(edit.map, order, error);
    if (error->size) {
        view_abandon(edit);
        return 0;
    }
    set_mark(edit.map, order);
    return view_commit(edit);
}

/* A migration that began while etcd was down could not end, but STABLE needs no etcd. A reshard
 * sets thousands of marks, so etcd is asked only if one is refused: the map may be out of date. */
static enum status mark(const struct order *order, struct reply *reply) {
    struct buffer error = {0};
    bool needs_etcd = order->action != STABLE;
    int failure = !needs_etcd || watcher_is_in_touch(&error) ? try_to_mark(order, &error) : 0;
    if (error.size && needs_etcd) {
        error.size = 0;
        if (change_catch_up(order->db, &error)) failure = try_to_mark(order, &error);
    }
    if (error.size) return reply_outcome(reply, &error);
    buffer_free(&error);
    return reply_saved(reply, failure);
}

bool setslot_warn_owner(const struct cluster_map *map, unsigned slot, struct buffer *error) {
    struct exchange *link = meeting_call(map, node_named(map, slot_owner(map, slot)->master),
                                         "MARK", UINT_SLICE(slot), error);
    if (!link) return false;
    bool is_marked = meeting_hear(link, NULL, error);
    exchange_close(link);
    return is_marked;
}

void setslot_answer_warning(struct db *db, const struct visit *visit) {
    struct order order = {db, .action = MIGRATING, .node = slice_of(visit->caller.text)};
    struct buffer error = {0};
    slot_parse(visit->subject, &order.slot);
    try_to_mark(&order, &error);
    meeting_conclude(visit->exchange, &error);
}

/* Changing the owner */

/* A master that has restarted cannot say that there are none, since a replica may have some. */
static size_t keys_in_slot(struct db *db, unsigned slot) {
    struct view_edit edit = view_hold(db);
    size_t keys = db_slot_key_count(db, ALL_DATABASES, slot);
    view_abandon(edit);
    return MAX(keys, (size_t)role_is_in_doubt());
}

void setslot_answer_count(struct db *db, const struct visit *visit) {
    unsigned slot;
    slot_parse(visit->subject, &slot);
    meeting_say(visit->exchange, UINT_SLICE(keys_in_slot(db, slot)));
}

static void ask_owner(const struct cluster_map *map, const struct node *owner, unsigned slot,
                      struct buffer *error) {
    struct exchange *link = meeting_call(map, owner, "COUNT", UINT_SLICE(slot), error);
    struct slice count;
    if (link && meeting_hear(link, &count, error) && !slice_is(count, "0"))
        buffer_printf(error,
                      "Can't assign hashslot %u to a different node while its owner still holds "
                      "keys for this hash slot.",
                      slot);
    if (link) exchange_close(link);
}

/* The owner deletes the keys of a slot that it loses unmarked. As in Redis, a node may take one all
 * the same. But the owner is asked first if a third node gives it away, or if a tool may have
 * moved only the first of several databases. */
static void give_slot(struct cluster_map *map, void *context, struct buffer *error) {
    const struct order *order = context;
    check_order(map, order, error);
    if (error->size) return;
    struct group *group = group_of(map, node_or_error(map, order->node, "", error));
    const struct group *owner = slot_owner(map, order->slot);
    if (owner == group) return;
    if (owner == my_group(map) && keys_in_slot(order->db, order->slot))
        buffer_printf(error,
                      "Can't assign hashslot %u to a different node while I still hold keys for "
                      "this hash slot.",
                      order->slot);
    else if (owner && owner != my_group(map) && (group != my_group(map) || database_count() > 1) &&
             !peer_has_failed(owner->master))
        ask_owner(map, node_named(map, owner->master), order->slot, error);
    struct slot_set slots = {0};
    slot_set_add(&slots, order->slot);
    map_give_slots(map, group, &slots);
    map_bump_epoch(map, group);
}

static bool is_marked(unsigned slot) {
    const struct cluster_map *map = view_acquire();
    bool has_mark = slot_mark(map, slot);
    cluster_map_release(map);
    return has_mark;
}

/* While etcd is being asked, no client may put a key in an empty slot that this node is giving
 * away. */
static bool mark_if_giving_away(const struct order *order) {
    struct view_edit edit = view_begin(order->db);
    struct buffer error = {0};
    struct order marking = {order->db, order->slot, MIGRATING, order->node};
    check_order(edit.map, &marking, &error);
    bool is_needed = !error.size && !slot_mark(edit.map, order->slot) &&
                     !slice_is(order->node, edit.map->local.my_id.text) &&
                     !db_slot_key_count(order->db, ALL_DATABASES, order->slot);
    buffer_free(&error);
    if (!is_needed) {
        view_abandon(edit);
        return false;
    }
    set_mark(edit.map, &marking);
    view_commit(edit);
    return true;
}

/* A change of owner ends the marks at both ends. Naming the present owner ends this one's too. */
static enum status assign(struct order *order, struct reply *reply) {
    struct buffer error = {0}, ignored = {0};
    bool has_own_mark = mark_if_giving_away(order);
    enum change_result result = change_map(order->db, give_slot, order, &error);
    bool unmarks = result == CHANGE_MADE
                       ? is_marked(order->slot) && !keys_in_slot(order->db, order->slot)
                       : result == CHANGE_NOT_MADE && has_own_mark;
    if (unmarks) try_to_mark(&(struct order){order->db, order->slot, STABLE}, &ignored);
    buffer_free(&ignored);
    return reply_outcome(reply, &error);
}

/* The commands */

static struct order args_order(struct db *db, struct args *args) {
    struct order order = {db, args_slot(args)};
    int action = args_pick(args, action_names);
    if (action >= 0 && action != STABLE && args_more(args)) order.node = args_next(args);
    if (args_left(args) == 2 && args_take(args, "TIMEOUT"))
        args_timeout_ms(args, 0); /* Valkey's. */
    if (action < 0 || args_left(args) || (action != STABLE && !order.node.data))
        args_fail(args,
                  "ERR Invalid CLUSTER SETSLOT action or number of arguments. Try CLUSTER HELP");
    order.action = (enum action)MAX(action, 0);
    return order;
}

static enum status cmd_setslot(struct db *db, struct args *args, struct reply *reply) {
    if (!errand_is_here(args)) return errand_send(args, reply);
    struct order order = args_order(db, args);
    if (args_error(args)) return args_error(args);
    if (!args_are_replayed(args))
        return order.action == NODE ? assign(&order, reply) : mark(&order, reply);
    struct view_edit edit = view_begin(db);
    set_mark(edit.map, &order);
    view_commit(edit);
    return reply_ok(reply);
}

/* Redis and Valkey tell their replicas how migrations are going with this. Their keys come and go
 * by ordinary commands. */
static enum status cmd_syncslots(struct db *db, struct args *args, struct reply *reply) {
    if (!keys_have_slots) return reply_no_cluster(args, reply);
    if (!args_are_replayed(args))
        return reply_error(
            reply, "ERR CLUSTER SYNCSLOTS subcommands are only allowed for internal clients");
    if (args_take(args, "UNMARK") && view_now()->local.marks.count) {
        struct view_edit edit = view_begin(db);
        edit.map->local.marks.count = 0;
        view_commit(edit);
    }
    return reply_ok(reply);
}

// clang-format off
const struct command cluster_setslot_commands[] = {
    {"setslot", cmd_setslot, .parent = "cluster", .arity = -4, .flags = CHANGES_MAP,
     .syntax = "slot <IMPORTING node-id | MIGRATING node-id | NODE node-id | STABLE>",
     .summary = "Marks a slot for a classic migration, or gives it to a node."},
    {"syncslots", cmd_syncslots, .parent = "cluster", .arity = -3, .flags = CHANGES_MAP,
     .syntax = "subcommand [arg ...]", .summary = "Tells a replica about its master's migrations."},
    {0},
};
// clang-format on
