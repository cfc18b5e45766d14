/* Each input is read as nodes.conf, and as what etcd holds: a key, a space and a value on each
 * line. A file that is accepted must give a sound map, and be accepted again once it is written
 * back. */
#include "cluster/map/map_json.h"
#include "cluster/map/map_lines.h"
#include "fuzz.h"

static void test_file(struct slice input) {
    struct buffer error = {0}, saved = {0};
    struct cluster_map *map = map_read_file(input, &error);
    if (map) {
        REQUIRE(!cluster_map_fault(map));
        map_write_file(&saved, map);
        struct cluster_map *again = map_read_file(buffer_slice(&saved), &error);
        REQUIRE(again && id_equal(again->local.my_id, map->local.my_id));
        REQUIRE(slot_set_equal(&my_group(again)->slots, &my_group(map)->slots));
        cluster_map_release(again);
    }
    cluster_map_release(map);
    buffer_free(&saved);
    buffer_free(&error);
}

/* A node saves whatever sound map it is given, and must be able to start from that. */
static void test_records(struct slice input) {
    struct cluster_map *map = cluster_map_create();
    bool is_good = true;
    while (is_good && input.size) {
        struct slice value = slice_split(&input, '\n'), key = slice_split(&value, ' ');
        is_good = !map_take_json(map, key, value.size ? value : (struct slice){0});
    }
    const struct node *node = record_at(map, NODES, 0);
    if (is_good && node && !cluster_map_fault(map)) {
        struct buffer error = {0}, saved = {0};
        map->local.my_id = node->id;
        map_write_file(&saved, map);
        cluster_map_release(map_read_file(buffer_slice(&saved), &error));
        REQUIRE(!error.size);
        buffer_free(&saved);
    }
    cluster_map_release(map);
}

static void start(void) {}

static void test(struct slice input) {
    test_file(input);
    test_records(input);
}

FUZZ(start, test)
