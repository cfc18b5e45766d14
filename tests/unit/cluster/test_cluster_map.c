/* Whatever edits a map has had, it has no fault, and it reads back from etcd's form and from
 * nodes.conf. */
#include "check.h"
#include "cluster/map/map_edits.h"
#include "cluster/map/map_json.h"
#include "cluster/map/map_lines.h"

enum { STEPS = 3000, MOST_NODES = 12 };

static struct rng rng;
static struct id owners[SLOT_COUNT]; /* The model: each slot's group. */

static struct node *any_node(const struct cluster_map *map) {
    return record_at(map, NODES, rng_below(&rng, map->records[NODES].count));
}

static struct id any_id(void) {
    struct id id = {0};
    for (int i = 0; i < ID_DIGITS; i++) id.text[i] = "0123456789abcdef"[rng_below(&rng, 16)];
    return id;
}

static void add_node(struct cluster_map *map, struct id id) {
    map_found_group(map, id, rng_below(&rng, 2) ? any_id() : id);
    struct description *description = &node_named(map, id)->description;
    SET_TEXT(description->ip, rng_below(&rng, 2) ? S("10.0.0.1") : S("fe80::1"));
    if (rng_below(&rng, 2)) SET_TEXT(description->hostname, S("a.test"));
    if (rng_below(&rng, 2)) SET_TEXT(description->client_ipv6, S("::1"));
    description->port = (int)rng_below(&rng, UINT16_MAX);
    description->tls_port = (int)rng_below(&rng, UINT16_MAX);
}

static void give_slots(struct cluster_map *map, struct group *group) {
    struct slot_set slots = {0};
    unsigned first = (unsigned)rng_below(&rng, SLOT_COUNT), size = rng_below(&rng, 2) ? 0 : 3000;
    slot_set_add_range(&slots, (struct slot_range){first, MIN(first + size, SLOT_COUNT - 1)});
    map_give_slots(map, group, &slots);
    map_bump_epoch(map, group);
    EACH_SLOT_IN (slot, &slots) owners[slot] = group->id;
}

static void remove_node(struct cluster_map *map, const struct node *node) {
    if (node_is_master(map, node))
        EACH_SLOT_IN (slot, &group_of(map, node)->slots) owners[slot] = (struct id){0};
    map_bury(map, node->id, 0, "it was \"forgotten\"");
    map_remove_node(map, node->id);
}

static void edit(struct cluster_map *map) {
    struct node *node = any_node(map), *other = any_node(map);
    bool is_master = node_is_master(map, node),
         has_slots = is_master && !slot_set_is_empty(&group_of(map, node)->slots);
    switch (rng_below(&rng, 6)) {
    case 0:
        if (map->records[NODES].count < MOST_NODES) add_node(map, any_id());
        return;
    case 1:
        if (is_master) give_slots(map, group_of(map, node));
        return;
    case 2:
        if (!has_slots && node_is_master(map, other)) map_join_group(map, node->id, other->group);
        return;
    case 3:
        if (!is_master) map_promote(map, node->id);
        return;
    case 4:
        if (!is_master) node->is_eligible = true;
        return;
    default:
        if (!is_me(map, node->id) && rng_below(&rng, 2)) remove_node(map, node);
    }
}

static void check_same(const struct cluster_map *map, const struct cluster_map *copy,
                       enum record_kind kinds) {
    for (enum record_kind kind = 0; kind < kinds; kind++) {
        size_t count = map->records[kind].count;
        CHECK(copy->records[kind].count == count);
        CHECK(!count || memcmp(record_at(map, kind, 0), record_at(copy, kind, 0),
                               count * record_size(kind)) == 0);
    }
    CHECK(copy->head.epoch == map->head.epoch && id_equal(copy->head.secret, map->head.secret));
}

static void check_json(const struct cluster_map *map) {
    struct cluster_map *copy = cluster_map_create();
    struct buffer key = {0}, value = {0};
    head_to_json(&map->head, &value);
    CHECK(!map_take_json(copy, S(HEAD_KEY), buffer_slice(&value)));
    for (enum record_kind kind = 0; kind < RECORD_KINDS; kind++)
        EACH_RECORD (const struct id, id, map, kind) {
            key.size = value.size = 0;
            buffer_printf(&key, "%s%s", record_folder(kind), id->text);
            record_to_json(kind, id, &value);
            CHECK(!map_take_json(copy, buffer_slice(&key), buffer_slice(&value)));
        }
    check_same(map, copy, RECORD_KINDS);
    cluster_map_release(copy);
    buffer_free(&key);
    buffer_free(&value);
}

/* A damaged file is refused, or else gives a map that has no fault. */
static void check_file(const struct cluster_map *map) {
    struct buffer text = {0}, error = {0};
    map_write_file(&text, map);
    struct cluster_map *copy = map_read_file(buffer_slice(&text), &error);
    CHECK(copy && is_me(copy, map->local.my_id));
    check_same(map, copy, MOVES);
    cluster_map_release(copy);
    text.data[rng_below(&rng, text.size)] = " \n-,:[0a"[rng_below(&rng, 8)];
    copy = map_read_file(buffer_slice(&text), &error);
    CHECK(copy ? !cluster_map_fault(copy) : error.size > 0);
    cluster_map_release(copy);
    buffer_free(&text);
    buffer_free(&error);
}

static void test_random_edits(void **state) {
    rng = seeded_rng();
    struct cluster_map *map = cluster_map_create();
    map->head = (struct head){any_id(), any_id(), any_id(), any_id(), 1};
    add_node(map, map->local.my_id = any_id());
    for (int step = 0; step < STEPS; step++) {
        edit(map);
        CHECK(!cluster_map_fault(map));
        unsigned slot = (unsigned)rng_below(&rng, SLOT_COUNT);
        CHECK(id_equal(owners[slot],
                       slot_owner(map, slot) ? slot_owner(map, slot)->id : (struct id){0}));
        check_json(map);
        check_file(map);
    }
    cluster_map_release(map);
}

RUN_TESTS(TEST(test_random_edits))
