#include "cluster/map/map_edits.h"

#include "base/clock.h"

enum { MOVE_TOMBSTONE_SECONDS = 600, MOST_CLEARED = 8 };

void text_set(char *field, size_t size, struct slice text) {
    memcpy(memset(field, 0, size), text.data, MIN(text.size, size - 1));
}

/* Nodes and groups */

static void give_up_moves_of(struct cluster_map *map, struct id node) {
    for (size_t i = map->records[MOVES].count; i-- > 0;) {
        const struct move *move = record_at(map, MOVES, i);
        if (id_equal(move->source, node) || id_equal(move->target, node))
            map_give_up_move(map, move->id, "one of its ends is no longer a master");
    }
}

static void leave_group(struct cluster_map *map, struct node *node) {
    struct group *group = group_of(map, node);
    node->group = (struct id){0};
    node->is_eligible = false;
    if (!group) return;
    if (id_equal(group->master, node->id)) {
        group->master = (struct id){0};
        group->slots = (struct slot_set){0};
        give_up_moves_of(map, node->id);
    }
    EACH_NODE (other, map)
        if (id_equal(other->group, group->id)) return;
    record_remove(map, GROUPS, group->id);
}

struct group *map_found_group(struct cluster_map *map, struct id node, struct id group) {
    struct node *master = record_put(map, NODES, node);
    leave_group(map, master);
    master->group = group;
    struct group *founded = record_put(map, GROUPS, group);
    founded->master = node;
    return founded;
}

void map_join_group(struct cluster_map *map, struct id node, struct id group) {
    struct id old_group = node_named(map, node)->group;
    bool was_master = node_is_master(map, node_named(map, node));
    if (id_equal(old_group, group)) return;
    EACH_NODE (each, map) {
        if (!id_equal(each->id, node) && !(was_master && id_equal(each->group, old_group)))
            continue;
        leave_group(map, each);
        each->group = group;
    }
}

void map_promote(struct cluster_map *map, struct id replica) {
    struct node *node = node_named(map, replica);
    struct group *group = group_of(map, node);
    give_up_moves_of(map, group->master);
    node->is_eligible = false;
    group->master = replica;
    group->epoch = ++map->head.epoch;
}

void map_remove_node(struct cluster_map *map, struct id node) {
    if (!node_named(map, node)) return;
    leave_group(map, node_named(map, node));
    record_remove(map, NODES, node);
}

/* Slots */

void map_give_slots(struct cluster_map *map, struct group *group_or_null,
                    const struct slot_set *slots) {
    EACH_GROUP (group, map) slot_set_remove_all(&group->slots, slots);
    if (group_or_null) slot_set_add_all(&group_or_null->slots, slots);
}

bool map_bump_epoch(struct cluster_map *map, struct group *group) {
    if (group->epoch && group->epoch == map->head.epoch) return false;
    group->epoch = ++map->head.epoch;
    return true;
}

void map_unmark(struct cluster_map *map, unsigned slot) {
    struct mark *mark = slot_mark(map, slot);
    if (mark)
        memmove(mark, mark + 1,
                (size_t)(&map->local.marks.items[--map->local.marks.count] - mark) * sizeof *mark);
}

void map_mark(struct cluster_map *map, struct mark mark) {
    map_unmark(map, mark.slot);
    VECTOR_PUSH(&map->local.marks, mark);
    struct mark *marks = map->local.marks.items;
    size_t at = map->local.marks.count - 1;
    for (; at > 0 && marks[at - 1].slot > mark.slot; at--) marks[at] = marks[at - 1];
    marks[at] = mark;
}

/* Endings */

void map_give_up_move(struct cluster_map *map, struct id move, const char *reason) {
    if (!record_find(map, MOVES, move)) return;
    record_remove(map, MOVES, move);
    map_bury(map, move, MOVE_TOMBSTONE_SECONDS, reason);
}

void map_clear_tombstones(struct cluster_map *map) {
    int64_t now_ms = clock_unix_ms();
    for (size_t i = map->records[TOMBSTONES].count, cleared = 0;
         i-- > 0 && cleared < MOST_CLEARED;) {
        const struct tombstone *old = record_at(map, TOMBSTONES, i);
        if (old->until_unix_ms > now_ms) continue;
        record_remove(map, TOMBSTONES, old->id);
        cleared++;
    }
}

void map_bury(struct cluster_map *map, struct id id, int64_t seconds, const char *reason) {
    struct tombstone *tombstone = record_put(map, TOMBSTONES, id);
    tombstone->until_unix_ms = clock_unix_ms() + MIN(seconds, INT32_MAX) * 1000;
    SET_TEXT(tombstone->reason, slice_of(reason));
}
