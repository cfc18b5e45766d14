/* Atomic migration, in Redis's words and in Valkey's. Each only adds a move to the map, or removes
 * one. */
#include "cluster/commands/errands.h"
#include "cluster/map/map_edits.h"
#include "cluster/map/slot_text.h"
#include "cluster/migration/migration.h"
#include "cluster/migration/slot_writes.h"
#include "cluster/peers/peers.h"

/* One change must be able to give up all of a node's moves, and etcd takes only so many writes. */
enum { MOST_MOVES = 32 };

/* Starting */

static size_t moves_of(const struct cluster_map *map, struct id node) {
    size_t count = 0;
    EACH_MOVE (move, map) count += id_equal(move->source, node) || id_equal(move->target, node);
    return count;
}

static void add_move(struct cluster_map *map, struct move move, struct buffer *error) {
    struct id other_end = is_me(map, move.source) ? move.target : move.source;
    int moving = first_moving_slot(map, &move.slots);
    if (!error->size && moving != NO_SLOT)
        buffer_printf(error, "overlapping import exists for slot range: %d-%d", moving, moving);
    if (!error->size && map->local.marks.count)
        buffer_append(error, S("all slot states must be STABLE to start a slot migration task."));
    if (!error->size && peer_has_failed(other_end))
        buffer_printf(error, "node %s has failed", other_end.text);
    if (!error->size && MAX(moves_of(map, move.source), moves_of(map, move.target)) >= MOST_MOVES)
        buffer_printf(error, "a node can be in at most %d migrations at once", MOST_MOVES);
    *(struct move *)record_put(map, MOVES, move.id) = move;
}

static void start_import(struct cluster_map *map, void *context, struct buffer *error) {
    struct move move = *(const struct move *)context;
    const struct group *source = slot_owner(map, slot_set_next(&move.slots, 0));
    struct slot_set unassigned = move.slots, others = move.slots, assigned = assigned_slots(map);
    slot_set_remove_all(&unassigned, &assigned);
    if (source) slot_set_remove_all(&others, &source->slots);
    if (!i_am_master(map))
        buffer_append(error, S("slot migration not allowed on replica."));
    else if (!source || !slot_set_is_empty(&unassigned))
        buffer_printf(error, "slot has no owner: %u", slot_set_next(&unassigned, 0));
    else if (!slot_set_is_empty(&others))
        buffer_append(error, S("slots belong to different source nodes"));
    else if (source == my_group(map))
        buffer_append(error, S("this node is already the owner of the slot range"));
    else
        add_move(map, (struct move){move.id, source->master, map->local.my_id, move.slots}, error);
}

static enum status import(struct db *db, struct args *args, struct reply *reply) {
    if (!errand_is_here(args)) return errand_send(args, reply);
    if (args_left(args) % 2) return ERR_ARITY;
    struct move move = {id_random()};
    while (args_more(args)) args_slot_range(args, &move.slots);
    if (args_error(args)) return args_error(args);
    struct buffer error = {0};
    if (change_map(db, start_import, &move, &error) != CHANGE_MADE)
        return reply_outcome(reply, &error);
    return reply_text(reply, move.id.text);
}

typedef VECTOR(struct move) move_vector;

static void start_export(struct cluster_map *map, struct move move, struct buffer *error) {
    const struct node *target =
        node_or_error(map, slice_of(move.target.text), "Unknown node name:", error);
    struct slot_set others = move.slots;
    slot_set_remove_all(&others, &my_group(map)->slots);
    if (!target) return;
    if (!slot_set_is_empty(&others))
        buffer_append(error, S("Slots are not served by this node."));
    else if (target == my_node(map))
        buffer_append(error, S("Target node can not be this node."));
    else if (!node_is_master(map, target))
        buffer_append(error, S("Target node is not a master"));
    else
        add_move(map, (struct move){move.id, map->local.my_id, move.target, move.slots}, error);
}

static void start_exports(struct cluster_map *map, void *context, struct buffer *error) {
    const move_vector *moves = context;
    if (!i_am_master(map))
        buffer_append(error, S("Slot migration can only be used on primary nodes."));
    for (size_t i = 0; i < moves->count && !error->size; i++)
        start_export(map, moves->items[i], error);
}

static struct move args_export(struct args *args) {
    struct move move = {id_random()};
    if (!args_take_with(args, "SLOTSRANGE", 2)) args_reject(args, ERR_SYNTAX);
    do args_slot_range(args, &move.slots);
    while (args_more(args) && !slice_is(args->words[args->next], "NODE"));
    if (!args_take_with(args, "NODE", 1)) args_reject(args, ERR_SYNTAX);
    struct slice name = args_next(args);
    if (!id_read(name, &move.target))
        args_fail(args, "ERR Invalid node name: %.*s", SLICE_ARGS(slice_head(name, NAME_SIZE)));
    return move;
}

static enum status cmd_migrateslots(struct db *db, struct args *args, struct reply *reply) {
    if (!errand_is_here(args)) return errand_send(args, reply);
    move_vector moves = {0};
    while (args_more(args) && moves.count < MOST_MOVES) VECTOR_PUSH(&moves, args_export(args));
    if (args_more(args))
        args_fail(args, "ERR One command can start at most %d migrations", MOST_MOVES);
    enum status status =
        args_error(args) ? args_error(args) : reply_change(db, reply, start_exports, &moves);
    VECTOR_FREE(&moves);
    return status;
}

/* Cancelling */

struct cancellation {
    struct slice only_id; /* Its data is NULL for all. */
    bool takes_imports;
    size_t count;
};

static void cancel_moves(struct cluster_map *map, void *context, struct buffer *error) {
    struct cancellation *wanted = context;
    wanted->count = 0;
    for (size_t i = map->records[MOVES].count; i-- > 0;) {
        const struct move *move = record_at(map, MOVES, i);
        if (!is_me(map, move->source) && !(wanted->takes_imports && is_me(map, move->target)))
            continue;
        if (wanted->only_id.data && !slice_equal(wanted->only_id, slice_of(move->id.text)))
            continue;
        map_give_up_move(map, move->id, CANCELED_BY_USER);
        wanted->count++;
    }
}

static size_t cancel(struct db *db, struct cancellation wanted, struct buffer *error) {
    change_map(db, cancel_moves, &wanted, error);
    return wanted.count;
}

static enum status cmd_cancelslotmigrations(struct db *db, struct args *args, struct reply *reply) {
    if (!errand_is_here(args)) return errand_send(args, reply);
    struct buffer error = {0};
    if (!cancel(db, (struct cancellation){0}, &error) && !error.size)
        buffer_append(&error, S("No migrations ongoing"));
    return reply_outcome(reply, &error);
}

/* Reporting */

static void reply_ranges(struct reply *reply, const char *name, const struct slot_set *slots) {
    struct buffer text = {0};
    slot_text_write(&text, slots, ' ', true);
    reply_text_field(reply, name, buffer_text(&text));
    buffer_free(&text);
}

/* One that fails is not tried again. */
static void reply_as_redis(struct reply *reply, const struct migration_report *report) {
    static const char *const states[][2] = {
        [WAITING] = {"none", "none"},
        [COPYING] = {"send-bulk-and-stream", "accumulate-buffer"},
        [STREAMING] = {"send-stream", "wait-stream-eof"},
        [HANDING_OVER] = {"handoff", "takeover"},
        [COMPLETED] = {"completed", "completed"},
        [GIVEN_UP] = {"failed", "failed"},
        [CANCELED] = {"canceled", "canceled"}};
    reply_map(reply, 12);
    reply_text_field(reply, "id", report->move.id.text);
    reply_ranges(reply, "slots", &report->move.slots);
    reply_text_field(reply, "source", report->move.source.text);
    reply_text_field(reply, "dest", report->move.target.text);
    reply_text_field(reply, "operation", report->is_import ? "import" : "migrate");
    reply_text_field(reply, "state", states[report->state][report->is_import]);
    reply_text_field(reply, "last_error", report->error);
    reply_int_field(reply, "retries", 0);
    reply_int_field(reply, "create_time", report->created_unix_ms);
    reply_int_field(reply, "start_time", report->started_unix_ms ?: -1);
    reply_int_field(reply, "end_time", report->ended_unix_ms ?: -1);
    reply_int_field(reply, "write_pause_ms", report->pause_ms);
}

/* Nothing forks, so nothing is copied on write. */
static void reply_as_valkey(struct reply *reply, const struct migration_report *report) {
    static const char *const states[] = {
        [WAITING] = "connecting",    [COPYING] = "snapshotting",
        [STREAMING] = "replicating", [HANDING_OVER] = "failover-paused",
        [COMPLETED] = "success",     [GIVEN_UP] = "failed",
        [CANCELED] = "cancelled"};
    bool is_sending =
        !report->is_import && report->state != WAITING && !migration_has_ended(report);
    reply_map(reply, 12);
    reply_text_field(reply, "name", report->move.id.text);
    reply_text_field(reply, "operation", report->is_import ? "IMPORT" : "EXPORT");
    reply_ranges(reply, "slot_ranges", &report->move.slots);
    reply_text_field(reply, "target_node", report->move.target.text);
    reply_text_field(reply, "source_node", report->move.source.text);
    reply_int_field(reply, "create_time", report->created_unix_ms / 1000);
    reply_int_field(reply, "last_update_time", report->updated_unix_ms / 1000);
    reply_int_field(reply, "last_ack_time", report->updated_unix_ms / 1000);
    reply_text_field(reply, "state", states[report->state]);
    reply_text_field(reply, "message", report->error);
    reply_int_field(reply, "cow_size", 0);
    reply_int_field(reply, "remaining_repl_size", is_sending ? (int64_t)slot_writes_waiting() : 0);
}

static enum status reply_migrations(struct reply *reply, struct slice only_id,
                                    void (*reply_one)(struct reply *,
                                                      const struct migration_report *)) {
    migration_list list = migrations_list();
    size_t mark = reply_mark(reply), count = 0;
    for (size_t i = 0; i < list.count; i++)
        if (!only_id.data || slice_equal(only_id, slice_of(list.items[i].move.id.text)))
            reply_one(reply, &list.items[i]), count++;
    VECTOR_FREE(&list);
    return reply_array_at(reply, mark, count);
}

static enum status cmd_getslotmigrations(struct db *db, struct args *args, struct reply *reply) {
    if (!keys_have_slots) return reply_no_cluster(args, reply);
    return reply_migrations(reply, (struct slice){0}, reply_as_valkey);
}

static enum status cmd_migration(struct db *db, struct args *args, struct reply *reply) {
    if (!keys_have_slots) return reply_no_cluster(args, reply);
    enum { IMPORT, STATUS, CANCEL };
    int action = ARGS_PICK(args, "IMPORT", "STATUS", "CANCEL");
    if (action == IMPORT) return import(db, args, reply);
    struct slice only_id = args_take_with(args, "ID", 1) ? args_next(args) : (struct slice){0};
    if (action < 0 || (!only_id.data && !args_take(args, "ALL")))
        return reply_error(reply, "ERR unknown argument");
    if (args_left(args)) return ERR_ARITY;
    if (action == STATUS) return reply_migrations(reply, only_id, reply_as_redis);
    if (!errand_is_here(args)) return errand_send(args, reply);
    struct buffer error = {0};
    size_t count = cancel(db, (struct cancellation){only_id, true}, &error);
    return error.size ? reply_outcome(reply, &error) : reply_count(reply, count);
}

// clang-format off
const struct command cluster_migration_commands[] = {
    {"migration", cmd_migration, .parent = "cluster", .arity = -4, .flags = CHANGES_MAP,
     .syntax = "<IMPORT start-slot end-slot [start-slot end-slot ...] | STATUS <ID task-id | ALL> "
               "| CANCEL <ID task-id | ALL>>",
     .summary = "Moves slots to this node atomically, or shows or cancels such migrations."},
    {"migrateslots", cmd_migrateslots, .parent = "cluster", .arity = -4, .flags = CHANGES_MAP,
     .syntax = "SLOTSRANGE start-slot end-slot [start-slot end-slot ...] NODE node-id",
     .summary = "Moves slots from this node atomically. More ranges and nodes may follow."},
    {"getslotmigrations", cmd_getslotmigrations, .parent = "cluster", .arity = 2,
     .flags = CHANGES_MAP, .summary = "Shows this node's atomic migrations, as Valkey does."},
    {"cancelslotmigrations", cmd_cancelslotmigrations, .parent = "cluster", .arity = 2,
     .flags = CHANGES_MAP, .summary = "Cancels the atomic migrations from this node."},
    {0},
};
// clang-format on
