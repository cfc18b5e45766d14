#include "cluster/map/cluster_map.h"

#include <stdlib.h>

#include "base/rng.h"

struct id id_random(void) {
    struct id id;
    rng_secure_hex(id.text, ID_DIGITS);
    return id;
}

bool id_read(struct slice text, struct id *id) {
    *id = (struct id){0};
    if (text.size == ID_DIGITS) memcpy(id->text, text.data, ID_DIGITS);
    if (strspn(id->text, "0123456789abcdefghijklmnopqrstuvwxyz") == ID_DIGITS) return true;
    *id = (struct id){0};
    return false;
}

/* Maps */

struct cluster_map *cluster_map_create(void) {
    return NEW(struct cluster_map, .references = 1);
}

void cluster_map_copy_local(struct cluster_map *map, const struct cluster_map *from) {
    VECTOR_FREE(&map->local.marks);
    map->local = from->local;
    size_t count = map->local.marks.capacity = from->local.marks.count;
    map->local.marks.items =
        count ? memory_copy(from->local.marks.items, count * sizeof(struct mark)) : NULL;
}

struct cluster_map *cluster_map_copy(const struct cluster_map *map) {
    struct cluster_map *copy = cluster_map_create();
    copy->head = map->head;
    for (enum record_kind kind = 0; kind < RECORD_KINDS; kind++) {
        struct records records = map->records[kind];
        if (records.count)
            copy->records[kind] = (struct records){
                memory_copy(records.bytes, records.count * record_size(kind)), records.count};
    }
    cluster_map_copy_local(copy, map);
    return copy;
}

const struct cluster_map *cluster_map_retain(const struct cluster_map *map) {
    ((struct cluster_map *)map)->references++;
    return map;
}

void cluster_map_release(const struct cluster_map *map) {
    struct cluster_map *own = (struct cluster_map *)map;
    if (!own || --own->references > 0) return;
    for (enum record_kind kind = 0; kind < RECORD_KINDS; kind++)
        memory_free(own->records[kind].bytes);
    VECTOR_FREE(&own->local.marks);
    memory_free(own);
}

/* Records */

size_t record_size(enum record_kind kind) {
    static const size_t sizes[] = {[NODES] = sizeof(struct node),
                                   [GROUPS] = sizeof(struct group),
                                   [MOVES] = sizeof(struct move),
                                   [TOMBSTONES] = sizeof(struct tombstone),
                                   [LEASES] = sizeof(struct id)};
    return sizes[kind];
}

void *record_at(const struct cluster_map *map, enum record_kind kind, size_t index) {
    const struct records *records = &map->records[kind];
    return index < records->count ? records->bytes + index * record_size(kind) : NULL;
}

void *record_after(const struct cluster_map *map, enum record_kind kind, const void *record) {
    return record_at(map, kind,
                     (size_t)((const char *)record - map->records[kind].bytes) / record_size(kind) +
                         1);
}

static size_t rank_of(const struct cluster_map *map, enum record_kind kind, struct id id) {
    size_t low = 0, high = map->records[kind].count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (strcmp(map->records[kind].bytes + middle * record_size(kind), id.text) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void *record_find(const struct cluster_map *map, enum record_kind kind, struct id id) {
    struct id *found = record_at(map, kind, rank_of(map, kind, id));
    return found && id_equal(*found, id) ? found : NULL;
}

void *record_put(struct cluster_map *map, enum record_kind kind, struct id id) {
    ASSERT(map->references == 1);
    void *found = record_find(map, kind, id);
    if (found) return found;
    struct records *records = &map->records[kind];
    size_t size = record_size(kind), rank = rank_of(map, kind, id);
    records->bytes = memory_resize(records->bytes, (records->count + 1) * size);
    char *place = records->bytes + rank * size;
    memmove(place + size, place, (records->count++ - rank) * size);
    return memcpy(memset(place, 0, size), &id, sizeof id);
}

void record_remove(struct cluster_map *map, enum record_kind kind, struct id id) {
    ASSERT(map->references == 1);
    char *place = record_find(map, kind, id);
    if (!place) return;
    struct records *records = &map->records[kind];
    const char *last = records->bytes + --records->count * record_size(kind);
    memmove(place, place + record_size(kind), (size_t)(last - place));
}

/* Questions */

struct group *slot_owner(const struct cluster_map *map, unsigned slot) {
    EACH_GROUP (group, map)
        if (slot_set_has(&group->slots, slot)) return group;
    return NULL;
}

struct move *slot_move(const struct cluster_map *map, unsigned slot) {
    EACH_MOVE (move, map)
        if (slot_set_has(&move->slots, slot)) return move;
    return NULL;
}

static int compare_marks(const void *a, const void *b) {
    return (int)((const struct mark *)a)->slot - (int)((const struct mark *)b)->slot;
}

struct mark *slot_mark(const struct cluster_map *map, unsigned slot) {
    size_t count = map->local.marks.count;
    return count ? bsearch(&(struct mark){slot}, map->local.marks.items, count, sizeof(struct mark),
                           compare_marks)
                 : NULL;
}

int first_marked_slot(const struct cluster_map *map, const struct slot_set *slots) {
    for (size_t i = 0; i < map->local.marks.count; i++)
        if (slot_set_has(slots, map->local.marks.items[i].slot))
            return (int)map->local.marks.items[i].slot;
    return NO_SLOT;
}

int first_moving_slot(const struct cluster_map *map, const struct slot_set *slots) {
    EACH_MOVE (move, map) {
        int slot = slot_set_first_common(&move->slots, slots);
        if (slot != NO_SLOT) return slot;
    }
    return NO_SLOT;
}

struct slot_set assigned_slots(const struct cluster_map *map) {
    struct slot_set slots = {0};
    EACH_GROUP (group, map) slot_set_add_all(&slots, &group->slots);
    return slots;
}

struct slot_set incoming_slots(const struct cluster_map *map) {
    struct slot_set slots = {0};
    EACH_MOVE (move, map)
        if (id_equal(move->target, my_group(map)->master)) slot_set_add_all(&slots, &move->slots);
    return slots;
}

static bool is_master_named(const struct cluster_map *map, struct id id) {
    const struct node *node = node_named(map, id);
    return node && node_is_master(map, node);
}

/* Whether a line of CLUSTER NODES can hold it. */
static bool is_plain(const struct description *own) {
    const char *const texts[] = {own->ip, own->hostname, own->human_name, own->client_ipv4,
                                 own->client_ipv6};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        for (const char *at = texts[i]; *at; at++)
            if ((uint8_t)*at <= ' ' || strchr(",'\"", *at)) return false;
    return !strchr(own->ip, '@');
}

const char *cluster_map_fault(const struct cluster_map *map) {
    const struct head *head = &map->head;
    if (*head->cluster.text && (!*head->secret.text || !*head->seed.text))
        return "it lacks its secret or its seed";
    if (map->records[GROUPS].count > UINT16_MAX) return "it has too many shards";
    EACH_NODE (node, map) {
        if (!group_of(map, node)) return "a node is in no shard";
        if (!is_plain(&node->description)) return "a node's address or name has a bad character";
    }
    struct slot_set assigned = {0};
    EACH_GROUP (group, map) {
        const struct node *master = node_named(map, group->master);
        if (master ? !id_equal(master->group, group->id) : !slot_set_is_empty(&group->slots))
            return "a shard lacks its master";
        if (slot_set_first_common(&assigned, &group->slots) != NO_SLOT)
            return "a slot has two owners";
        slot_set_add_all(&assigned, &group->slots);
    }
    EACH_MOVE (move, map)
        if (!is_master_named(map, move->source) || !is_master_named(map, move->target) ||
            slot_set_is_empty(&move->slots))
            return "a migration is not of slots between masters";
    return NULL;
}
