#include "structures/trees/id_map.h"

#include "base/macros.h"
#include "memory/memory.h"
#include "memory/refcount.h"

/* No node is empty. Only a root that is a leaf may have less room than the rest. A node's
 * owners are its parents, or the maps whose root it is. So a map may change a node only if no node
 * on the path to it has several. */
struct id_node {
    struct refcount refcount;
    uint8_t count, capacity, record_size, height;
    _Alignas(struct stream_id) char records[];
};

/* The record of a node above the leaves. Its ID divides the child's records from all earlier ones;
 * that of a node's first branch is never consulted. */
struct branch {
    struct stream_id id;
    struct id_node *child;
};

/* Nodes */

static void *record_at(const struct id_node *node, size_t slot) {
    return (void *)(node->records + slot * node->record_size);
}

static struct stream_id id_at(const struct id_node *node, size_t slot) {
    return *(struct stream_id *)record_at(node, slot);
}

static struct branch *branch_at(const struct id_node *node, size_t slot) {
    return record_at(node, slot);
}

static size_t full_capacity(size_t record_size) {
    return (ID_MAP_NODE_BYTES - sizeof(struct id_node)) / record_size;
}

static size_t size_for(size_t capacity, size_t record_size) {
    return sizeof(struct id_node) + capacity * record_size;
}

static size_t node_size(const struct id_node *node) {
    return size_for(node->capacity, node->record_size);
}

static struct id_node *node_alloc(size_t capacity, size_t record_size, size_t height) {
    struct id_node *node = memory_alloc(size_for(capacity, record_size));
    *node = (struct id_node){{0}, 0, (uint8_t)capacity, (uint8_t)record_size, (uint8_t)height};
    return node;
}

static struct id_node *node_create(struct id_map *map, size_t capacity, size_t record_size,
                                   size_t height) {
    map->bytes += size_for(capacity, record_size);
    return node_alloc(capacity, record_size, height);
}

/* For an unshared node whose records have gone elsewhere. */
static void node_discard(struct id_map *map, struct id_node *node) {
    map->bytes -= node_size(node);
    memory_free(node);
}

static void node_insert(struct id_node *node, size_t slot, const void *record) {
    memmove(record_at(node, slot + 1), record_at(node, slot),
            (node->count++ - slot) * node->record_size);
    memcpy(record_at(node, slot), record, node->record_size);
}

static void node_erase(struct id_node *node, size_t slot) {
    memmove(record_at(node, slot), record_at(node, slot + 1),
            (--node->count - slot) * node->record_size);
}

/* Moves the records from `slot` on to the end of another node. */
static void node_hand_over(struct id_node *node, size_t slot, struct id_node *to) {
    size_t moved = node->count - slot;
    memcpy(record_at(to, to->count), record_at(node, slot), moved * node->record_size);
    to->count += moved;
    node->count -= moved;
}

/* The first slot from `low` whose ID is above `id`. */
static size_t slot_above(const struct id_node *node, size_t low, struct stream_id id) {
    size_t high = node->count;
    if (!id_below(id, id_at(node, high - 1))) return high;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (id_below(id, id_at(node, middle)))
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

static size_t slot_towards(const struct id_node *node, struct stream_id id) {
    return slot_above(node, 1, id) - 1;
}

/* Sharing */

static void node_release(const struct id_map *map, struct id_node *node) {
    if (!refcount_drop(&node->refcount, node)) return;
    if (node->height)
        for (size_t i = 0; i < node->count; i++) node_release(map, branch_at(node, i)->child);
    else if (map->traits)
        for (size_t i = 0; i < node->count; i++) map->traits->release(record_at(node, i));
    stranded_free(node);
}

COLD static struct id_node *unshare(const struct id_map *map, struct id_node *node) {
    struct id_node *copy = node_alloc(node->capacity, node->record_size, node->height);
    copy->count = node->count;
    memcpy(copy->records, node->records, (size_t)node->count * node->record_size);
    if (node->height)
        for (size_t i = 0; i < node->count; i++) refcount_add(&branch_at(node, i)->child->refcount);
    else if (map->traits)
        for (size_t i = 0; i < node->count; i++) map->traits->share(record_at(node, i));
    node_release(map, node);
    return copy;
}

/* Copy-on-write for one node. `link` is the map's root, or lies in a node that is not shared. */
static struct id_node *own(const struct id_map *map, struct id_node **link) {
    if (UNLIKELY(refcount_is_shared(&(*link)->refcount))) *link = unshare(map, *link);
    return *link;
}

static struct id_node *own_child(const struct id_map *map, struct id_node *node, size_t slot) {
    return own(map, &branch_at(node, slot)->child);
}

/* Frees a whole tree. While there are twins it releases each shared node separately, so that each
 * is counted as stranded (see stranded.h). */
static void dismantle(const struct id_map *map, struct id_node *node) {
    if (stranded_may_grow() && own(map, &node)->height)
        while (node->count) dismantle(map, branch_at(node, --node->count)->child);
    node_release(map, node);
}

/* Finding */

static const void *first_in(const struct id_node *node) {
    if (!node) return NULL;
    while (node->height) node = branch_at(node, 0)->child;
    return record_at(node, 0);
}

static const void *last_in(const struct id_node *node) {
    if (!node) return NULL;
    while (node->height) node = branch_at(node, node->count - 1)->child;
    return record_at(node, node->count - 1);
}

const void *id_map_first(const struct id_map *map) { return first_in(map->root); }
const void *id_map_last(const struct id_map *map) { return last_in(map->root); }

const void *id_map_at_most(const struct id_map *map, struct stream_id id) {
    const struct id_node *node = map->root, *earlier = NULL;
    if (!node) return NULL;
    while (node->height) {
        size_t slot = slot_towards(node, id);
        if (slot > 0) earlier = branch_at(node, slot - 1)->child;
        node = branch_at(node, slot)->child;
    }
    size_t slot = slot_above(node, 0, id);
    return slot > 0 ? record_at(node, slot - 1) : last_in(earlier);
}

const void *id_map_after(const struct id_map *map, struct stream_id id) {
    const struct id_node *node = map->root, *later = NULL;
    if (!node) return NULL;
    while (node->height) {
        size_t slot = slot_towards(node, id);
        if (slot + 1 < node->count) later = branch_at(node, slot + 1)->child;
        node = branch_at(node, slot)->child;
    }
    size_t slot = slot_above(node, 0, id);
    return slot < node->count ? record_at(node, slot) : first_in(later);
}

const void *id_map_at_least(const struct id_map *map, struct stream_id id) {
    return id_decrement(&id) ? id_map_after(map, id) : id_map_first(map);
}

const void *id_map_before(const struct id_map *map, struct stream_id id) {
    return id_decrement(&id) ? id_map_at_most(map, id) : NULL;
}

const void *id_map_get(const struct id_map *map, struct stream_id id) {
    const struct stream_id *record = id_map_at_most(map, id);
    return record && id_equal(*record, id) ? record : NULL;
}

void *id_map_edit(struct id_map *map, struct stream_id id) {
    if (!map->root) return NULL;
    struct id_node *node = own(map, &map->root);
    while (node->height) node = own_child(map, node, slot_towards(node, id));
    size_t slot = slot_towards(node, id);
    return id_equal(id_at(node, slot), id) ? record_at(node, slot) : NULL;
}

/* Adding. These return the node's new right sibling, if it had to split. */

static struct id_node *put(struct id_map *map, struct id_node *node, size_t slot,
                           const void *record, bool is_last) {
    if (node->count < node->capacity) {
        node_insert(node, slot, record);
        return NULL;
    }
    struct id_node *sibling = node_create(map, node->capacity, node->record_size, node->height);
    size_t kept = is_last && slot == node->count ? slot : node->count / 2;
    node_hand_over(node, kept, sibling);
    if (slot < kept)
        node_insert(node, slot, record);
    else
        node_insert(sibling, slot - kept, record);
    return sibling;
}

/* `is_last` says that no node of this height lies further right. */
static struct id_node *add_under(struct id_map *map, struct id_node *node,
                                 const struct stream_id *record, bool is_last) {
    if (!node->height) return put(map, node, slot_above(node, 0, *record), record, is_last);
    size_t slot = slot_towards(node, *record);
    struct id_node *split =
        add_under(map, own_child(map, node, slot), record, is_last && slot + 1 == node->count);
    if (!split) return NULL;
    return put(map, node, slot + 1, &(struct branch){id_at(split, 0), split}, is_last);
}

static struct id_node *widen_root(struct id_map *map) {
    struct id_node *root = map->root;
    map->bytes -= node_size(root);
    root->capacity = (uint8_t)MIN((size_t)root->count * 2, full_capacity(root->record_size));
    map->bytes += node_size(root);
    return map->root = memory_resize(root, node_size(root));
}

void id_map_add(struct id_map *map, const void *record, size_t size) {
    map->count++;
    if (!map->root) {
        node_insert(map->root = node_create(map, 1, size, 0), 0, record);
        return;
    }
    struct id_node *root = own(map, &map->root);
    if (!root->height && root->count == root->capacity && root->count < full_capacity(size))
        root = widen_root(map);
    struct id_node *split = add_under(map, root, record, true);
    if (!split) return;
    map->root = node_create(map, full_capacity(sizeof(struct branch)), sizeof(struct branch),
                            root->height + 1);
    node_insert(map->root, 0, &(struct branch){ID_MIN, root});
    node_insert(map->root, 1, &(struct branch){id_at(split, 0), split});
}

/* Removing */

/* Joins the child at `slot` to the one before, if that leaves room to spare. */
static bool merge_if_sparse(struct id_map *map, struct id_node *node, size_t slot) {
    if (slot == 0 || slot >= node->count) return false;
    struct id_node *left = branch_at(node, slot - 1)->child, *right = branch_at(node, slot)->child;
    if (left->count + right->count > left->capacity * 3 / 4) return false;
    left = own_child(map, node, slot - 1);
    right = own_child(map, node, slot);
    if (right->height) branch_at(right, 0)->id = id_at(node, slot);
    node_hand_over(right, 0, left);
    node_discard(map, right);
    node_erase(node, slot);
    return true;
}

static bool remove_under(struct id_map *map, struct id_node *node, struct stream_id id) {
    size_t slot = slot_towards(node, id);
    if (!node->height) {
        if (!id_equal(id_at(node, slot), id)) return false;
        if (map->traits) map->traits->release(record_at(node, slot));
        node_erase(node, slot);
        return true;
    }
    struct id_node *child = own_child(map, node, slot);
    if (!remove_under(map, child, id)) return false;
    if (child->count == 0) {
        node_discard(map, child);
        node_erase(node, slot);
    } else if (!merge_if_sparse(map, node, slot)) {
        merge_if_sparse(map, node, slot + 1);
    }
    return true;
}

bool id_map_remove(struct id_map *map, struct stream_id id) {
    if (!map->root || !remove_under(map, own(map, &map->root), id)) return false;
    while (map->root->height && map->root->count == 1) {
        struct id_node *child = own_child(map, map->root, 0);
        node_discard(map, map->root);
        map->root = child;
    }
    if (--map->count == 0) id_map_clear(map);
    return true;
}

/* Whole maps */

void id_map_clear(struct id_map *map) {
    if (map->root) dismantle(map, map->root);
    *map = (struct id_map){.traits = map->traits};
}

struct id_map id_map_twin(const struct id_map *map) {
    if (map->root) refcount_add(&map->root->refcount);
    return *map;
}

static void own_all_under(const struct id_map *map, struct id_node *node) {
    for (size_t i = 0; node->height && i < node->count; i++)
        own_all_under(map, own_child(map, node, i));
}

struct id_map id_map_copy(const struct id_map *map) {
    struct id_map copy = id_map_twin(map);
    if (copy.root) own_all_under(&copy, own(&copy, &copy.root));
    return copy;
}

static size_t count_nodes(const struct id_node *node) {
    if (node->height <= 1) return 1U + node->height * node->count;
    size_t count = 1;
    for (size_t i = 0; i < node->count; i++) count += count_nodes(branch_at(node, i)->child);
    return count;
}

size_t id_map_node_count(const struct id_map *map) {
    return map->root ? count_nodes(map->root) : 0;
}

/* Counts the records, all of which must lie from `low` to `high`. Returns 0 for any fault. */
static size_t count_valid(const struct id_node *node, struct stream_id low, struct stream_id high) {
    if (node->count > node->capacity) return 0;
    size_t total = 0;
    for (size_t i = 0; i < node->count; i++) {
        struct stream_id from = node->height && i == 0 ? low : id_at(node, i), to = high;
        if (i + 1 < node->count && (to = id_at(node, i + 1), !id_decrement(&to))) return 0;
        if (id_below(from, low) || id_below(to, from) || id_below(high, to)) return 0;
        const struct id_node *child = node->height ? branch_at(node, i)->child : NULL;
        size_t count = child ? count_valid(child, from, to) : 1;
        if (count == 0 || (child && child->height + 1 != node->height)) return 0;
        total += count;
    }
    return total;
}

bool id_map_is_valid(const struct id_map *map) {
    if (!map->root) return map->count == 0 && map->bytes == 0;
    return map->count > 0 && count_valid(map->root, ID_MIN, ID_MAX) == map->count;
}
