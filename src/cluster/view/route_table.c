#include "cluster/view/route_table.h"

#include "cluster/view/self.h"

static void set_states(struct routes *routes, const struct slot_set *slots, enum slot_state state) {
    EACH_SLOT_RANGE (range, slots)
        memset(routes->states + range.first, (int)state, range.last - range.first + 1);
}

static uint16_t add_doorway(struct routes *routes, const struct node *node) {
    VECTOR_PUSH(&routes->doorways, doorway_of(&node->description, preferred_endpoint_type()));
    return (uint16_t)(routes->doorways.count - 1);
}

static void add_owners(struct routes *routes, const struct cluster_map *map) {
    const struct group *own = my_group(map);
    enum slot_state own_state = i_am_master(map) ? SLOT_SERVED : SLOT_REPLICATED;
    EACH_GROUP (group, map) {
        if (slot_set_is_empty(&group->slots)) continue;
        uint16_t doorway = add_doorway(routes, node_named(map, group->master));
        set_states(routes, &group->slots, group == own ? own_state : SLOT_FOREIGN);
        EACH_SLOT_RANGE (range, &group->slots)
            for (unsigned slot = range.first; slot <= range.last; slot++)
                routes->destinations[slot] = doorway;
    }
}

/* A mark follows its other end's group, whose master may have changed since. */
static void add_marks(struct routes *routes, const struct cluster_map *map) {
    for (size_t i = 0; i < map->local.marks.count; i++) {
        struct mark mark = map->local.marks.items[i];
        const struct node *other = node_named(map, mark.other_end);
        const struct node *master = other ? node_named(map, group_of(map, other)->master) : NULL;
        if (mark.is_importing && routes->states[mark.slot] == SLOT_FOREIGN)
            routes->states[mark.slot] = SLOT_IMPORTING;
        if (mark.is_importing || routes->states[mark.slot] != SLOT_SERVED || !master) continue;
        routes->states[mark.slot] = SLOT_MIGRATING;
        routes->destinations[mark.slot] = add_doorway(routes, master);
    }
}

static void add_moves(struct routes *routes, const struct cluster_map *map) {
    struct slot_set incoming = incoming_slots(map);
    set_states(routes, &incoming, SLOT_INCOMING);
    if (map->local.seal_stage == SEAL_PREPARED) return;
    EACH_SLOT_IN (slot, &map->local.sealed)
        if (routes->states[slot] >= SLOT_SERVED)
            routes->states[slot] = map->local.seal_stage == SEAL_HELD ? SLOT_HELD : SLOT_IN_DOUBT;
}

struct routes *route_table_make(const struct cluster_map *map, bool has_failed_owner) {
    struct routes *routes = memory_alloc_zeroed(sizeof *routes);
    add_owners(routes, map);
    bool is_covered = !memchr(routes->states, SLOT_UNASSIGNED, SLOT_COUNT) && !has_failed_owner;
    routes->is_down = requires_full_coverage() ? !is_covered : routes->doorways.count == 0;
    if (!i_am_master(map)) return routes;
    add_marks(routes, map);
    add_moves(routes, map);
    return routes;
}
