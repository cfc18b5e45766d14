/* A node is allocated at the size that it needs, so a half-empty one wastes nothing. A full branch
 * splits in the middle, which bounds the height whatever the order of the writes. */
#include "extensions/array/tree.h"

enum {
    BRANCH_MAX_COUNT = 128,
    MAX_HEIGHT = 12, /* Each level takes 64 times as many splits as the one below. */
    SMALL_LEAF_SIZE = LEAF_FULL_SIZE / 8,
};

/* A child holds the indexes from its `low` up to the next child's. The first child also holds any
 * below its `low`, which means nothing. */
struct child {
    uint64_t low;
    union node node;
};

struct branch {
    struct refcount refcount;
    uint32_t count;
    struct child children[];
};

static size_t branch_size(size_t count) {
    return sizeof(struct branch) + count * sizeof(struct child);
}

static size_t count_of(union node node, unsigned height) {
    return height ? node.branch->count : node.leaf->count;
}

/* Totals. A node leaves them before anything that may move or free it, and enters after. */

static size_t memory_of(union node node, unsigned height) {
    return height ? memory_size(node.branch) : leaf_memory(node.leaf);
}

static void enter(struct tree *tree, union node node, unsigned height) {
    tree->bytes += memory_of(node, height);
    height ? tree->branches++ : tree->leaves++;
}

static void leave(struct tree *tree, union node node, unsigned height) {
    tree->bytes -= memory_of(node, height);
    height ? tree->branches-- : tree->leaves--;
}

static union node new_branch(struct tree *tree, const struct child *children, size_t count) {
    union node node = {.branch = memory_alloc(branch_size(count))};
    *node.branch = (struct branch){.count = (uint32_t)count};
    memcpy(node.branch->children, children, count * sizeof *children);
    enter(tree, node, 1);
    return node;
}

static struct branch *resize_branch(struct tree *tree, union node *link, size_t count) {
    leave(tree, *link, 1);
    link->branch = memory_resize(link->branch, branch_size(count));
    link->branch->count = (uint32_t)count;
    enter(tree, *link, 1);
    return link->branch;
}

/* For one whose children have gone elsewhere. It must not be shared. */
static void free_branch(struct tree *tree, union node node) {
    leave(tree, node, 1);
    memory_free(node.branch);
}

/* Sharing */

static void release(union node node, unsigned height) {
    if (height == 0) {
        leaf_release(node.leaf);
    } else if (refcount_drop(node.refcount, node.branch)) {
        for (size_t i = 0; i < node.branch->count; i++)
            release(node.branch->children[i].node, height - 1);
        stranded_free(node.branch);
    }
}

static struct branch *own_branch(struct tree *tree, union node *link, unsigned height) {
    union node shared = *link;
    if (LIKELY(!refcount_is_shared(shared.refcount))) return shared.branch;
    *link = new_branch(tree, shared.branch->children, shared.branch->count);
    for (size_t i = 0; i < shared.branch->count; i++)
        refcount_add(shared.branch->children[i].node.refcount);
    leave(tree, shared, height);
    release(shared, height);
    return link->branch;
}

/* While there are twins it releases each shared node separately, so that each is counted as
 * stranded (see stranded.h). */
static void dismantle(struct tree *tree, union node node, unsigned height) {
    if (height && stranded_may_grow())
        for (struct branch *branch = own_branch(tree, &node, height); branch->count;)
            dismantle(tree, branch->children[--branch->count].node, height - 1);
    release(node, height);
}

void tree_clear(struct tree *tree) {
    if (tree->root.leaf) dismantle(tree, tree->root, tree->height);
    *tree = (struct tree){0};
}

struct tree tree_twin(const struct tree *tree) {
    refcount_add(tree->root.refcount);
    return *tree;
}

static union node copy_into(struct tree *tree, union node node, unsigned height) {
    if (height == 0) {
        node.leaf = leaf_copy(node.leaf);
        enter(tree, node, 0);
        return node;
    }
    node = new_branch(tree, node.branch->children, node.branch->count);
    for (size_t i = 0; i < node.branch->count; i++)
        node.branch->children[i].node = copy_into(tree, node.branch->children[i].node, height - 1);
    return node;
}

struct tree tree_copy(const struct tree *tree) {
    struct tree copy = {.height = tree->height};
    copy.root = copy_into(&copy, tree->root, tree->height);
    return copy;
}

/* Finding */

/* The children of a dense array are evenly spaced, so a guess is tried before a search. */
static size_t slot_for(const struct branch *branch, uint64_t index) {
    const struct child *children = branch->children;
    size_t last = branch->count - 1;
    if (last == 0 || index >= children[last].low) return last;
    if (index < children[1].low) return 0;
    uint64_t guess = 1 + (index - children[1].low) / (children[2].low - children[1].low);
    if (guess < last && children[guess].low <= index && index < children[guess + 1].low)
        return guess;
    size_t slot = 0;
    for (size_t left = last; left > 1; left -= left / 2)
        slot += children[slot + left / 2].low <= index ? left / 2 : 0;
    return slot;
}

/* The part of its branch's range that belongs to a child. */
static struct range range_of_child(const struct branch *branch, size_t slot, struct range range) {
    if (slot > 0) range.low = branch->children[slot].low;
    if (slot + 1 < branch->count) range.high = branch->children[slot + 1].low - 1;
    return range;
}

static const struct leaf *find_leaf(const struct tree *tree, uint64_t index, struct range *range) {
    union node node = tree->root;
    *range = (struct range){0, UINT64_MAX};
    for (unsigned height = tree->height; height > 0; height--) {
        size_t slot = slot_for(node.branch, index);
        *range = range_of_child(node.branch, slot, *range);
        node = node.branch->children[slot].node;
    }
    return node.leaf;
}

FLATTEN const struct leaf *tree_leaf_for(const struct tree *tree, uint64_t index) {
    return find_leaf(tree, index, &(struct range){0});
}

size_t tree_root_count(const struct tree *tree) {
    return tree->height ? tree->root.branch->count : 1;
}

static struct stretch stretch_of(const struct leaf *leaf, struct range range) {
    size_t from = leaf_rank(leaf, range.low);
    if (range.low == range.high)
        return (struct stretch){leaf, from, from + leaf_has_at(leaf, from, range.low)};
    size_t to = range.high >= leaf_last(leaf) ? leaf->count : leaf_rank(leaf, range.high + 1);
    return (struct stretch){leaf, from, to};
}

/* What is left of a range once the part at one of its ends is done. */
static struct range rest_of(struct range range, struct range done) {
    if (done.low > range.low) return (struct range){range.low, done.low - 1};
    if (done.high < range.high) return (struct range){done.high + 1, range.high};
    return (struct range){1, 0};
}

bool tree_take_stretch(const struct tree *tree, struct range *range, bool from_high,
                       struct stretch *stretch) {
    while (range->low <= range->high) {
        struct range done;
        *stretch = stretch_of(find_leaf(tree, from_high ? range->high : range->low, &done), *range);
        *range = rest_of(*range, done);
        if (stretch->from < stretch->to) return true;
    }
    return false;
}

/* The way to a leaf, through branches that are not shared. For each height: what points to the
 * node there, and that node's slot in its parent. */
struct path {
    union node *links[MAX_HEIGHT + 1];
    size_t slots[MAX_HEIGHT];
    unsigned height;    /* Of the root. */
    struct range range; /* That belongs to the leaf. */
};

static union node *descend(struct tree *tree, uint64_t index, struct path *path) {
    union node *link = &tree->root;
    path->height = tree->height;
    path->range = (struct range){0, UINT64_MAX};
    for (unsigned height = path->height; height > 0; height--) {
        struct branch *branch = own_branch(tree, link, height);
        path->links[height] = link;
        size_t slot = path->slots[height - 1] = slot_for(branch, index);
        path->range = range_of_child(branch, slot, path->range);
        link = &branch->children[slot].node;
    }
    return path->links[0] = link;
}

/* Growing and shrinking. Each call spends its path. */

/* Puts a sibling after the path's node at that height. */
static void add_sibling(struct tree *tree, struct path *path, unsigned height, struct child added) {
    if (height == path->height) {
        REQUIRE(tree->height < MAX_HEIGHT);
        tree->root = new_branch(tree, (struct child[]){{0, tree->root}, added}, 2);
        tree->height++;
        return;
    }
    union node *parent = path->links[height + 1];
    size_t slot = path->slots[height] + 1, count = parent->branch->count + 1;
    struct child *children = resize_branch(tree, parent, count)->children;
    memmove(children + slot + 1, children + slot, (count - 1 - slot) * sizeof added);
    children[slot] = added;
    if (count <= BRANCH_MAX_COUNT) return;

    size_t kept = count / 2;
    struct child rest = {children[kept].low, new_branch(tree, children + kept, count - kept)};
    resize_branch(tree, parent, kept);
    add_sibling(tree, path, height + 1, rest);
}

/* Moves all that `left[1]` has into `left[0]`, unless that would be nearly full. */
static bool try_merge(struct tree *tree, struct child *left, unsigned height) {
    struct child *right = left + 1;
    if (height == 0) {
        struct leaf *joined = leaf_join(left->node.leaf, right->node.leaf);
        if (!joined) return false;
        for (struct child *old = left; old <= right; old++) {
            leave(tree, old->node, 0);
            leaf_release(old->node.leaf);
        }
        left->node.leaf = joined;
        enter(tree, left->node, 0);
        return true;
    }
    size_t kept = left->node.branch->count, moved = right->node.branch->count;
    if (kept + moved > BRANCH_MAX_COUNT / 2) return false;
    own_branch(tree, &left->node, height);
    struct child *children = resize_branch(tree, &left->node, kept + moved)->children + kept;
    memcpy(children, own_branch(tree, &right->node, height)->children, moved * sizeof *children);
    children->low = right->low;
    free_branch(tree, right->node);
    return true;
}

static void merge_if_small(struct tree *tree, struct path *path, unsigned height);

/* Takes a slot out of the path's branch at that height, which has others. */
static void remove_slot(struct tree *tree, struct path *path, unsigned height, size_t slot) {
    union node *link = path->links[height];
    size_t count = link->branch->count - 1;
    struct child *children = link->branch->children;
    memmove(children + slot, children + slot + 1, (count - slot) * sizeof *children);
    resize_branch(tree, link, count);
    merge_if_small(tree, path, height);
}

/* For the path's leaf, which is gone. Branches that led only to it go too. */
static void remove_leaf(struct tree *tree, struct path *path) {
    for (unsigned height = 1; height <= path->height; height++) {
        if (path->links[height]->branch->count > 1) {
            remove_slot(tree, path, height, path->slots[height - 1]);
            return;
        }
        free_branch(tree, *path->links[height]);
    }
    *tree = (struct tree){0};
}

static void drop_needless_roots(struct tree *tree) {
    for (; tree->height && tree->root.branch->count == 1; tree->height--) {
        union node child = own_branch(tree, &tree->root, tree->height)->children[0].node;
        free_branch(tree, tree->root);
        tree->root = child;
    }
}

/* For the path's node at that height, which has just shrunk. */
static void merge_if_small(struct tree *tree, struct path *path, unsigned height) {
    if (height == path->height) {
        drop_needless_roots(tree);
        return;
    }
    union node node = *path->links[height];
    if (height ? node.branch->count > BRANCH_MAX_COUNT / 4 : leaf_size(node.leaf) > SMALL_LEAF_SIZE)
        return;
    struct branch *parent = path->links[height + 1]->branch;
    size_t slot = path->slots[height];
    if (slot > 0 && try_merge(tree, &parent->children[slot - 1], height))
        remove_slot(tree, path, height + 1, slot);
    else if (slot + 1 < parent->count && try_merge(tree, &parent->children[slot], height))
        remove_slot(tree, path, height + 1, slot + 1);
}

/* Neighbours share the gap between them, so each can grow towards the other. */
static void add_leaf(struct tree *tree, struct path *path, struct leaf *left, struct leaf *right) {
    uint64_t low = right->first - (right->first - leaf_last(left)) / 2;
    path->links[0]->leaf = left;
    enter(tree, (union node){left}, 0);
    enter(tree, (union node){right}, 0);
    add_sibling(tree, path, 0, (struct child){low, {right}});
}

/* Putting and removing */

/* A large item is to have a leaf of its own, so its neighbours part at its place. */
static size_t where_to_split(const struct leaf *leaf, size_t rank, struct item item) {
    return item.size > LEAF_FULL_APART ? MAX(rank, 1) : leaf->count / 2U;
}

bool tree_put(struct tree *tree, uint64_t index, struct item item) {
    if (!tree->root.leaf) {
        tree->root.leaf = leaf_create(index, item);
        enter(tree, tree->root, 0);
        return true;
    }
    for (struct path path;;) {
        union node *link = descend(tree, index, &path);
        bool is_new;
        if (leaf_put_in_place(link->leaf, index, item, &is_new)) return is_new;

        size_t rank = leaf_rank(link->leaf, index), old_size = link->leaf->values_size;
        is_new = !leaf_has_at(link->leaf, rank, index);
        leave(tree, *link, 0);
        if (is_new ? leaf_insert(&link->leaf, rank, index, item)
                   : leaf_replace(&link->leaf, rank, item)) {
            enter(tree, *link, 0);
            if (link->leaf->values_size < old_size) merge_if_small(tree, &path, 0);
            return is_new;
        }
        struct leaf *full = link->leaf;
        if (is_new && (rank == 0 || rank == full->count)) {
            struct leaf *fresh = leaf_create(index, item);
            add_leaf(tree, &path, rank ? full : fresh, rank ? fresh : full);
            return true;
        }
        struct leaf *rest = leaf_split(&full, where_to_split(full, rank, item));
        add_leaf(tree, &path, full, rest);
    }
}

static void remove_stretch(struct tree *tree, struct path *path, struct stretch stretch) {
    union node *link = path->links[0];
    leave(tree, *link, 0);
    if (stretch.to - stretch.from == link->leaf->count) {
        leaf_release(link->leaf);
        remove_leaf(tree, path);
    } else {
        leaf_remove(&link->leaf, stretch.from, stretch.to - stretch.from);
        enter(tree, *link, 0);
        merge_if_small(tree, path, 0);
    }
}

/* It goes down from the top, since the last child of a branch is the cheapest to remove. */
uint64_t tree_remove(struct tree *tree, struct range range) {
    uint64_t removed = 0;
    for (struct path path; tree->root.leaf && range.low <= range.high;
         range = rest_of(range, path.range)) {
        struct stretch stretch = stretch_of(descend(tree, range.high, &path)->leaf, range);
        removed += stretch.to - stretch.from;
        if (stretch.from < stretch.to) remove_stretch(tree, &path, stretch);
    }
    return removed;
}

/* Upkeep */

/* Returns the slot of the last leaf that it took. */
static size_t compact_leaves(struct branch *branch, size_t first) {
    enum { BATCH = 16 };
    size_t end = MIN(first + BATCH, branch->count);
    for (size_t slot = first; slot < end; slot++) cache_fetch(branch->children[slot].node.leaf);
    for (size_t slot = first; slot < end; slot++) leaf_compact(&branch->children[slot].node.leaf);
    return end - 1;
}

bool tree_compact(struct tree *tree, uint64_t *index) {
    struct range range = {0, UINT64_MAX};
    union node *link = &tree->root;
    if (tree->height == 0) leaf_compact(&link->leaf);
    for (unsigned height = tree->height; height > 0; height--) {
        struct branch *branch = link->branch = memory_compact(link->branch);
        size_t slot = slot_for(branch, *index);
        if (height == 1) slot = compact_leaves(branch, slot);
        range = range_of_child(branch, slot, range);
        link = &branch->children[slot].node;
    }
    *index = range.high + 1;
    return range.high < UINT64_MAX;
}

static bool is_valid(union node node, unsigned height, struct range range, struct tree *totals) {
    enter(totals, node, height);
    if (range.low > range.high || count_of(node, height) == 0) return false;
    if (height == 0)
        return leaf_is_valid(node.leaf) && node.leaf->first >= range.low &&
               leaf_last(node.leaf) <= range.high;
    for (size_t i = 0; i < node.branch->count; i++)
        if (!is_valid(node.branch->children[i].node, height - 1,
                      range_of_child(node.branch, i, range), totals))
            return false;
    return node.branch->count <= BRANCH_MAX_COUNT;
}

bool tree_is_valid(const struct tree *tree) {
    struct tree totals = {0};
    if (tree->height && tree->root.branch->count < 2) return false;
    return (!tree->root.leaf ||
            is_valid(tree->root, tree->height, (struct range){0, UINT64_MAX}, &totals)) &&
           totals.bytes == tree->bytes && totals.leaves == tree->leaves &&
           totals.branches == tree->branches;
}
