/* Every node is a sorted row of slots. A slot names an item in 12 bytes:
 *
 *   heads[slot]   | the score's leading 48 bits, made to sort as an integer | address: high 16 |
 *   tails[slot]   | address: low 32 |
 *
 * So a search reads `heads` alone, and visits items only where those 48 bits tie. A branch's slot
 * names the first item under a child, and adds the child and the number of items under it. */
#include "structures/trees/btree.h"

#include "base/cache.h"
#include "base/macros.h"
#include "memory/memory.h"

enum {
    SLOTS = 42, /* Makes a leaf 512 bytes. */
    FEWEST_SLOTS = SLOTS / 3,
    ADDRESS_BITS = 0xffff, /* Of a head. */
    ITEMS_AHEAD = 16,
};

struct link_down {
    struct btree_node *child;
    size_t count;
};

struct btree_node {
    uint32_t used, level;
    uint64_t heads[SLOTS];
    uint32_t tails[SLOTS];
    struct link_down down[]; /* Only in a branch. */
};

struct btree_item *btree_item_create(double score, struct slice member) {
    REQUIRE(member.size <= UINT32_MAX);
    uint32_t size = (uint32_t)member.size;
    size_t prefix = size < BTREE_LONG ? 1 : 1 + sizeof size;
    struct btree_item *item = memory_alloc(sizeof *item + prefix + size);
    item->score = score;
    item->member[0] = (unsigned char)MIN(size, BTREE_LONG);
    if (size >= BTREE_LONG) memcpy(item->member + 1, &size, sizeof size);
    memcpy(item->member + prefix, member.data, size);
    return item;
}

/* Slots */

static uint64_t head_of(double score) {
    uint64_t bits, sign = (uint64_t)1 << 63;
    score += 0.0; /* The two zeros are equal. */
    memcpy(&bits, &score, sizeof bits);
    return (bits & sign ? ~bits : bits | sign) & ~(uint64_t)ADDRESS_BITS;
}

static struct btree_item *item_at(const struct btree_node *node, unsigned slot) {
    return (struct btree_item *)((node->heads[slot] & ADDRESS_BITS) << 32 | node->tails[slot]);
}

static void move_slots(struct btree_node *to, unsigned to_slot, const struct btree_node *from,
                       unsigned from_slot, size_t count) {
    memmove(to->heads + to_slot, from->heads + from_slot, count * sizeof *to->heads);
    memmove(to->tails + to_slot, from->tails + from_slot, count * sizeof *to->tails);
    if (to->level) memmove(to->down + to_slot, from->down + from_slot, count * sizeof *to->down);
}

static void open_slots(struct btree_node *node, unsigned slot, unsigned count) {
    move_slots(node, slot + count, node, slot, node->used - slot);
    node->used += count;
}

static void close_slots(struct btree_node *node, unsigned slot, unsigned count) {
    node->used -= count;
    move_slots(node, slot, node, slot + count, node->used - slot);
}

static size_t count_before(const struct btree_node *node, unsigned slot) {
    if (node->level == 0) return slot;
    size_t count = 0;
    for (unsigned i = 0; i < slot; i++) count += node->down[i].count;
    return count;
}

static void note_first_item(struct btree_node *branch, unsigned slot) {
    branch->heads[slot] = branch->down[slot].child->heads[0];
    branch->tails[slot] = branch->down[slot].child->tails[0];
}

/* Nodes */

static size_t node_size(unsigned level) {
    return sizeof(struct btree_node) + (level ? SLOTS * sizeof(struct link_down) : 0);
}

static struct btree_node *node_create(struct btree *tree, unsigned level) {
    REQUIRE(level < BTREE_MAX_LEVELS);
    struct btree_node *node = memory_alloc(node_size(level));
    node->used = 0;
    node->level = level;
    tree->node_bytes += memory_size(node);
    return node;
}

static void node_free(struct btree *tree, struct btree_node *node) {
    tree->node_bytes -= memory_size(node);
    memory_free(node);
}

/* Prefetches all of a child's slots at once, so that searching them waits for memory only once. */
static struct btree_node *fetch_child(const struct btree_node *branch, unsigned slot) {
    struct btree_node *child = branch->down[slot].child;
    for (size_t offset = 0; offset < sizeof *child; offset += CACHE_LINE)
        cache_fetch((const char *)child + offset);
    return child;
}

static void free_subtree(struct btree_node *node) {
    for (unsigned i = 0; node->level && i < node->used; i++) free_subtree(node->down[i].child);
    memory_free(node);
}

void btree_clear(struct btree *tree) {
    if (tree->root) free_subtree(tree->root);
    *tree = (struct btree){0};
}

/* Searching */

/* What a search looks for: a position in the order, between two items. */
struct probe {
    bool by_score, by_member, after_equal;
    double score;
    uint64_t head;
    struct slice member;
    const struct btree_item *item; /* The one that it equals, if that is known. */
};

static struct probe probe_after(const struct btree_item *item) {
    return (struct probe){
        true, true, true, item->score, head_of(item->score), btree_item_member(item), item};
}

static bool precedes(const struct btree_item *item, const struct probe *probe) {
    if (probe->by_score && item->score != probe->score) return item->score < probe->score;
    int order = probe->by_member ? slice_compare(btree_item_member(item), probe->member) : 0;
    return order ? order < 0 : probe->after_equal;
}

/* A binary search with no branch to mispredict. */
static unsigned heads_below(const struct btree_node *node, uint64_t head) {
    unsigned low = 0;
    for (unsigned size = node->used; size > 1; size -= size / 2)
        low += (node->heads[low + size / 2 - 1] < head) * (size / 2);
    return low + (node->used && node->heads[low] < head);
}

static unsigned slots_before(const struct btree_node *node, const struct probe *probe) {
    unsigned low = 0, high = node->used;
    if (probe->by_score) {
        uint64_t last_tie = probe->head | ADDRESS_BITS;
        low = heads_below(node, probe->head);
        for (high = low; high < node->used && node->heads[high] <= last_tie; high++)
            if (item_at(node, high) == probe->item) return high + 1;
    }
    while (low < high) {
        unsigned middle = (low + high) / 2;
        if (precedes(item_at(node, middle), probe))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static unsigned slot_toward(const struct btree_node *branch, const struct probe *probe) {
    unsigned before = slots_before(branch, probe);
    return before - (before > 0);
}

static size_t count_below(const struct btree *tree, const struct probe *probe) {
    const struct btree_node *node = tree->root;
    if (!node) return 0;
    size_t count = 0;
    while (node->level) {
        unsigned slot = slot_toward(node, probe);
        const struct btree_node *child = fetch_child(node, slot);
        count += count_before(node, slot);
        node = child;
    }
    return count + slots_before(node, probe);
}

bool btree_item_precedes(const struct btree_item *item, const struct btree_item *other) {
    struct probe probe = probe_after(item);
    return !precedes(other, &probe);
}

size_t btree_count_through(const struct btree *tree, const struct btree_item *item) {
    struct probe probe = probe_after(item);
    return count_below(tree, &probe);
}

size_t btree_rank(const struct btree *tree, const struct btree_item *item) {
    return btree_count_through(tree, item) - 1;
}

size_t btree_count_below_score(const struct btree *tree, double score, bool or_equal) {
    struct probe probe = {
        .by_score = true, .after_equal = or_equal, .score = score, .head = head_of(score)};
    return count_below(tree, &probe);
}

size_t btree_count_below_member(const struct btree *tree, struct slice member, bool or_equal) {
    struct probe probe = {.by_member = true, .after_equal = or_equal, .member = member};
    return count_below(tree, &probe);
}

static void note_step(struct btree_path *path, struct btree_node *node, size_t slot) {
    path->nodes[node->level] = node;
    path->slots[node->level] = (uint8_t)slot;
}

/* Returns the leaf without reading it. */
static struct btree_node *find_leaf(const struct btree *tree, const struct probe *probe,
                                    struct btree_path *path) {
    struct btree_node *node = tree->root;
    for (unsigned level = node->level; level > 0; level--) {
        note_step(path, node, slot_toward(node, probe));
        node = fetch_child(node, path->slots[level]);
    }
    return node;
}

void btree_prefetch_leaf(const struct btree *tree, const struct btree_item *item) {
    struct probe probe = probe_after(item);
    struct btree_path path;
    /* A compiler may drop a call that does nothing but prefetch, unless its result is wanted. */
    __asm__ volatile("" : : "r"(find_leaf(tree, &probe, &path)));
}

static void find_rank(const struct btree *tree, size_t rank, struct btree_path *path) {
    struct btree_node *node = tree->root;
    while (node->level) {
        unsigned slot = 0;
        while (rank >= node->down[slot].count) rank -= node->down[slot++].count;
        note_step(path, node, slot);
        node = fetch_child(node, slot);
    }
    note_step(path, node, rank);
}

/* Reshaping */

/* Moves slots between the children at `slot` and after it, until the first has `wanted`. */
static void share(struct btree_node *branch, unsigned slot, unsigned wanted) {
    struct link_down *pair = &branch->down[slot];
    struct btree_node *left = pair[0].child, *right = pair[1].child;
    if (left->used < wanted) {
        move_slots(left, left->used, right, 0, wanted - left->used);
        close_slots(right, 0, wanted - left->used);
    } else {
        open_slots(right, 0, left->used - wanted);
        move_slots(right, 0, left, wanted, left->used - wanted);
    }
    left->used = wanted;
    size_t total = pair[0].count + pair[1].count;
    pair[0].count = count_before(left, wanted);
    pair[1].count = total - pair[0].count;
    if (right->used) note_first_item(branch, slot + 1);
}

static unsigned used_by_pair(const struct btree_node *branch, unsigned slot) {
    return branch->down[slot].child->used + branch->down[slot + 1].child->used;
}

/* The first slot of the emptier of the pairs that a child makes with its neighbours. */
static unsigned emptier_pair(const struct btree_node *branch, unsigned slot) {
    if (slot == 0) return 0;
    if (slot + 1 == branch->used) return slot - 1;
    return slot - (used_by_pair(branch, slot - 1) <= used_by_pair(branch, slot));
}

static void split(struct btree *tree, struct btree_node *branch, unsigned slot) {
    open_slots(branch, slot + 1, 1);
    branch->down[slot + 1] = (struct link_down){node_create(tree, branch->level - 1), 0};
    share(branch, slot, SLOTS / 2);
}

/* Splitting is the last resort, so nodes stay well filled, and nearly full under ordered input. */
static void relieve_full_child(struct btree *tree, struct btree_node *branch, unsigned slot) {
    unsigned pair = emptier_pair(branch, slot), used = used_by_pair(branch, pair);
    if (used <= 2 * (SLOTS - 1))
        share(branch, pair, used / 2);
    else
        split(tree, branch, slot);
}

static void refill_child(struct btree *tree, struct btree_node *branch, unsigned slot) {
    unsigned pair = emptier_pair(branch, slot), used = used_by_pair(branch, pair);
    share(branch, pair, used < SLOTS ? used : used / 2);
    if (used >= SLOTS) return;
    node_free(tree, branch->down[pair + 1].child);
    close_slots(branch, pair + 1, 1);
}

static void add_level(struct btree *tree) {
    struct btree_node *root = node_create(tree, tree->root->level + 1);
    root->used = 1;
    root->down[0] = (struct link_down){tree->root, tree->count};
    note_first_item(root, 0);
    split(tree, root, 0);
    tree->root = root;
}

/* Changing */

static void set_item(struct btree_node *node, unsigned slot, const struct probe *probe) {
    node->heads[slot] = probe->head | (uintptr_t)probe->item >> 32;
    node->tails[slot] = (uint32_t)(uintptr_t)probe->item;
}

/* Makes room on the way down, so that no split has to travel back up. */
void btree_insert(struct btree *tree, struct btree_item *item) {
    REQUIRE((uintptr_t)item >> 48 == 0);
    if (!tree->root) tree->root = node_create(tree, 0);
    if (tree->root->used == SLOTS) add_level(tree);
    struct probe probe = probe_after(item);
    struct btree_node *node = tree->root;
    while (node->level) {
        unsigned before = slots_before(node, &probe), slot = before - (before > 0);
        struct btree_node *child = fetch_child(node, slot);
        if (child->used == SLOTS) {
            relieve_full_child(tree, node, slot);
            continue;
        }
        if (before == 0) set_item(node, 0, &probe);
        node->down[slot].count++;
        node = child;
    }
    unsigned slot = slots_before(node, &probe);
    open_slots(node, slot, 1);
    set_item(node, slot, &probe);
    tree->count++;
}

static struct btree_item *remove_at_path(struct btree *tree, const struct btree_path *path) {
    struct btree_node *root = tree->root;
    struct btree_item *item = item_at(path->nodes[0], path->slots[0]);
    close_slots(path->nodes[0], path->slots[0], 1);
    for (unsigned level = 1; level <= root->level; level++) {
        struct btree_node *branch = path->nodes[level];
        unsigned slot = path->slots[level];
        branch->down[slot].count--;
        note_first_item(branch, slot);
        if (branch->down[slot].child->used < FEWEST_SLOTS) refill_child(tree, branch, slot);
    }
    if (--tree->count == 0 || (root->level && root->used == 1)) {
        tree->root = root->level ? root->down[0].child : NULL;
        node_free(tree, root);
    }
    return item;
}

void btree_remove(struct btree *tree, const struct btree_item *item) {
    struct probe probe = probe_after(item);
    struct btree_path path = {0};
    path.nodes[0] = find_leaf(tree, &probe, &path);
    path.slots[0] = (uint8_t)slot_toward(path.nodes[0], &probe);
    REQUIRE(remove_at_path(tree, &path) == item);
}

struct btree_item *btree_remove_at(struct btree *tree, size_t rank) {
    struct btree_path path = {0};
    find_rank(tree, rank, &path);
    return remove_at_path(tree, &path);
}

/* Compacting */

/* Returns how many items lie from `rank` to the end of its leaf. */
static size_t compact_under(struct btree_node **link, size_t rank, btree_follower *moved,
                            void *context) {
    struct btree_node *node = *link = memory_compact(*link);
    if (node->level) {
        unsigned slot = 0;
        while (rank >= node->down[slot].count) rank -= node->down[slot++].count;
        size_t passed = compact_under(&node->down[slot].child, rank, moved, context);
        note_first_item(node, slot);
        return passed;
    }
    for (unsigned slot = 0; slot < node->used; slot++) {
        struct btree_item *old = item_at(node, slot), *item = memory_compact(old);
        if (item == old) continue;
        set_item(node, slot, &(struct probe){.head = head_of(item->score), .item = item});
        moved(old, item, context);
    }
    return node->used - rank;
}

size_t btree_compact(struct btree *tree, size_t rank, btree_follower *moved, void *context) {
    if (rank < tree->count) rank += compact_under(&tree->root, rank, moved, context);
    return rank < tree->count ? rank : 0;
}

/* Walking */

/* Fetches the item `distance` steps on, if the walk reaches it within this leaf. */
static bool fetch_ahead(const struct btree_walk *walk, unsigned distance) {
    unsigned slot = (unsigned)(walk->path.slots[0] + walk->step * (int)distance);
    if (distance >= walk->left || slot >= walk->path.nodes[0]->used) return false;
    const char *item = (const char *)item_at(walk->path.nodes[0], slot);
    cache_fetch(item);
    cache_fetch(item + CACHE_LINE / 2 - 1); /* It may straddle two lines. */
    return true;
}

static void enter_leaf(const struct btree_walk *walk) {
    for (unsigned distance = 0; distance < ITEMS_AHEAD && fetch_ahead(walk, distance);) distance++;
}

void btree_walk_start(struct btree_walk *walk, const struct btree *tree, size_t rank, size_t count,
                      bool descending) {
    walk->left = count;
    walk->step = descending ? -1 : 1;
    if (count == 0) return;
    find_rank(tree, rank, &walk->path);
    enter_leaf(walk);
}

static void advance(struct btree_walk *walk) {
    struct btree_path *path = &walk->path;
    unsigned level = 0;
    while ((unsigned)(path->slots[level] + walk->step) >= path->nodes[level]->used) level++;
    path->slots[level] = (uint8_t)(path->slots[level] + walk->step);
    if (level == 0) return;
    for (; level > 0; level--) {
        struct btree_node *child = fetch_child(path->nodes[level], path->slots[level]);
        note_step(path, child, walk->step > 0 ? 0 : child->used - 1);
    }
    enter_leaf(walk);
}

struct btree_item *btree_next(struct btree_walk *walk) {
    if (walk->left == 0) return NULL;
    struct btree_item *item = item_at(walk->path.nodes[0], walk->path.slots[0]);
    fetch_ahead(walk, ITEMS_AHEAD);
    if (--walk->left) advance(walk);
    return item;
}

/* Checking */

static bool subtree_is_valid(const struct btree_node *node, size_t count, unsigned fewest,
                             const struct btree_item **previous) {
    if (node->used < fewest || node->used > SLOTS) return false;
    for (unsigned slot = 0; slot < node->used; slot++) {
        const struct btree_item *item = item_at(node, slot);
        if ((node->heads[slot] ^ head_of(item->score)) > ADDRESS_BITS) return false;
        if (node->level) {
            struct link_down down = node->down[slot];
            if (down.child->level != node->level - 1 || item_at(down.child, 0) != item ||
                !subtree_is_valid(down.child, down.count, FEWEST_SLOTS, previous))
                return false;
            continue;
        }
        struct probe probe = probe_after(item);
        probe.after_equal = false;
        if (*previous && !precedes(*previous, &probe)) return false;
        *previous = item;
    }
    return count_before(node, node->used) == count;
}

bool btree_is_valid(const struct btree *tree) {
    const struct btree_item *previous = NULL;
    if (!tree->root) return tree->count == 0 && tree->node_bytes == 0;
    return subtree_is_valid(tree->root, tree->count, tree->root->level ? 2 : 1, &previous);
}
