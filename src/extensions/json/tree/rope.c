/*   leaf     | header | entry | entry | ... |
 *   branch   | header | child, end | child, end | ... |
 *
 * A child's `end` counts the entries under it and under those before it. Every node is allocated to
 * fit, so a half-full one wastes nothing, and none is empty. */
#include "extensions/json/tree/rope.h"

#include <stdalign.h>

/* A leaf is searched from its start, so it is kept short. One entry alone may be larger. */
enum { LEAF_BYTES = 512, LEAF_VALUES = 32, FANOUT = 64 };

struct rope_node {
    struct refcount owners;
    uint8_t height, count;
    uint16_t size;
    alignas(void *) uint8_t bytes[];
};

struct child {
    struct rope_node *node;
    uint32_t end;
};

static struct child *children_of(const struct rope_node *node) {
    return (struct child *)(void *)node->bytes;
}

static uint32_t start_of(const struct rope_node *branch, size_t index) {
    return index ? children_of(branch)[index - 1].end : 0;
}

static uint32_t entries_under(const struct rope_node *node) {
    return node->height ? start_of(node, node->count) : node->count;
}

static void shift_ends(struct rope_node *branch, size_t first, int64_t change) {
    for (size_t i = first; i < branch->count; i++) children_of(branch)[i].end += change;
}

/* Whether a node of this height may hold so much. */
static bool fits(const struct json_rope *rope, unsigned height, size_t count, size_t size) {
    if (height) return count <= FANOUT;
    return count == 1 || (count * rope->traits->stride <= LEAF_VALUES && size <= LEAF_BYTES);
}

/* Finding */

/* Picks the child that holds a position, or else the last, and makes the position relative to it.
 * Children are mostly alike, so a guess in proportion touches fewer cache lines than bisection. */
static size_t child_for(const struct rope_node *branch, uint32_t total, uint32_t *position) {
    const struct child *children = children_of(branch);
    size_t last = branch->count - 1U, index = (uint64_t)*position * branch->count / (total + 1);
    while (index < last && children[index].end <= *position) index++;
    while (start_of(branch, index) > *position) index--;
    *position -= start_of(branch, index);
    return index;
}

static size_t offset_of(const struct json_rope *rope, const struct rope_node *node, size_t index) {
    if (node->height) return index * sizeof(struct child);
    if (index == node->count) return node->size;
    return (size_t)(packed_skip(node->bytes, index * rope->traits->stride) - node->bytes);
}

/* Each read in a leaf depends on the one before, so its cache misses would come one by one. */
static void prefetch_leaf(const struct rope_node *leaf) {
    for (size_t offset = 0; offset < LEAF_BYTES; offset += CACHE_LINE)
        __builtin_prefetch((const char *)leaf + offset);
}

typedef struct rope_node *node_opener(struct json_rope *rope, struct rope_node **slot);

static ALWAYS_INLINE struct json_run descend(struct json_rope *rope, uint32_t position,
                                             node_opener *open) {
    ASSERT(position < rope->count);
    struct rope_node *node = open(rope, &rope->root);
    for (uint32_t total = rope->count; node->height;) {
        size_t index = child_for(node, total, &position);
        total = children_of(node)[index].end - start_of(node, index);
        if (node->height == 1) prefetch_leaf(children_of(node)[index].node);
        node = open(rope, &children_of(node)[index].node);
    }
    return (struct json_run){node->bytes + offset_of(rope, node, position), node->count - position};
}

/* Ownership */

static void each_reference(uint8_t *at, size_t size, void (*visit)(uint8_t *reference)) {
    for (const uint8_t *end = at + size; at < end; at += packed_width(at))
        if (packed_is_reference(at)) visit(at);
}

static void release(const struct json_rope *rope, struct rope_node *node) {
    if (!refcount_drop(&node->owners, node)) return;
    if (node->height == 0) each_reference(node->bytes, node->size, rope->traits->release);
    for (size_t i = 0; node->height && i < node->count; i++)
        release(rope, children_of(node)[i].node);
    stranded_free(node);
}

static struct rope_node *fill(struct rope_node *node, unsigned height, size_t count,
                              struct slice bytes) {
    ASSERT(count <= UINT8_MAX && bytes.size <= UINT16_MAX);
    *node = (struct rope_node){.height = height, .count = count, .size = bytes.size};
    memcpy(node->bytes, bytes.data, bytes.size);
    return node;
}

static struct rope_node *create(struct json_rope *rope, unsigned height, size_t count,
                                struct slice bytes) {
    struct rope_node *node = memory_alloc(sizeof *node + bytes.size);
    rope->memory += memory_size(node);
    return fill(node, height, count, bytes);
}

/* For a node whose contents have gone elsewhere. */
static void discard(struct json_rope *rope, struct rope_node *node) {
    rope->memory -= memory_size(node);
    memory_free(node);
}

static struct slice bytes_of(const struct rope_node *node) {
    return (struct slice){(const char *)node->bytes, node->size};
}

/* It takes a block of the same size, so that counts of memory stay right. */
static struct rope_node *shallow_copy(const struct rope_node *node) {
    return fill(memory_alloc(memory_size(node)), node->height, node->count, bytes_of(node));
}

static NOT_INLINE struct rope_node *unshare(struct json_rope *rope, struct rope_node *shared) {
    struct rope_node *node = shallow_copy(shared);
    if (node->height == 0) each_reference(node->bytes, node->size, rope->traits->share);
    for (size_t i = 0; node->height && i < node->count; i++)
        refcount_add(&children_of(node)[i].node->owners);
    release(rope, shared);
    return node;
}

static struct rope_node *as_it_is(struct json_rope *rope, struct rope_node **slot) { return *slot; }

static struct rope_node *owned(struct json_rope *rope, struct rope_node **slot) {
    if (UNLIKELY(refcount_is_shared(&(*slot)->owners))) *slot = unshare(rope, *slot);
    return *slot;
}

static struct rope_node *compacted(struct json_rope *rope, struct rope_node **slot) {
    return *slot = memory_compact(owned(rope, slot));
}

struct json_run json_rope_run(const struct json_rope *rope, uint32_t position) {
    return descend((struct json_rope *)rope, position, as_it_is);
}

struct json_run json_rope_edit(struct json_rope *rope, uint32_t position) {
    return descend(rope, position, owned);
}

struct json_run json_rope_compact(struct json_rope *rope, uint32_t position) {
    return descend(rope, position, compacted);
}

void json_rope_prefetch(const struct json_rope *rope, uint32_t position) {
    const struct rope_node *node = rope->root;
    for (unsigned height = node->height; height > 0; height--)
        node = children_of(node)[child_for(node, entries_under(node), &position)].node;
    prefetch_leaf(node);
}

void json_rope_free(struct json_rope *rope) {
    if (rope->root) release(rope, rope->root);
    *rope = (struct json_rope){rope->traits};
}

struct json_rope json_rope_twin(const struct json_rope *rope) {
    if (rope->root) refcount_add(&rope->root->owners);
    return *rope;
}

static struct rope_node *copy_of(const struct json_rope *rope, const struct rope_node *original) {
    struct rope_node *node = shallow_copy(original);
    if (node->height == 0) each_reference(node->bytes, node->size, rope->traits->duplicate);
    for (size_t i = 0; node->height && i < node->count; i++)
        children_of(node)[i].node = copy_of(rope, children_of(node)[i].node);
    return node;
}

struct json_rope json_rope_copy(const struct json_rope *rope) {
    struct json_rope copy = *rope;
    if (rope->root) copy.root = copy_of(rope, rope->root);
    return copy;
}

/* Changing */

/* What happens in one leaf. */
struct change {
    /* In entries. A removal stops at the leaf's end, and says here how far it got. */
    int64_t growth;
    size_t offset, removed;
    struct slice inserted;
    bool is_new_leaf;
};

static void splice(struct json_rope *rope, struct rope_node **slot, size_t offset,
                   struct change change) {
    struct rope_node *node = *slot;
    size_t size = node->size - change.removed + change.inserted.size;
    ASSERT(!refcount_is_shared(&node->owners) && size <= UINT16_MAX);
    rope->memory -= memory_size(node);
    *slot = node = packed_splice(node, sizeof *node + node->size, sizeof *node + offset,
                                 change.removed, change.inserted);
    rope->memory += memory_size(node);
    node->size = (uint16_t)size;
    node->count += change.growth;
}

/* Returns the second half of a node that has grown too large, or NULL. */
static struct rope_node *split(struct json_rope *rope, struct rope_node **slot) {
    const struct rope_node *node = *slot;
    if (fits(rope, node->height, node->count, node->size)) return NULL;
    size_t kept = node->count / 2, offset = offset_of(rope, node, kept);
    struct rope_node *rest =
        create(rope, node->height, node->count - kept, slice_skip(bytes_of(node), offset));
    if (node->height) shift_ends(rest, 0, -(int64_t)start_of(node, kept));
    splice(rope, slot, offset, (struct change){-rest->count, 0, rest->size, S("")});
    return rest;
}

static void drop_child(struct json_rope *rope, struct rope_node **slot, size_t index) {
    discard(rope, children_of(*slot)[index].node);
    splice(rope, slot, index * sizeof(struct child),
           (struct change){-1, 0, sizeof(struct child), S("")});
}

/* Joins a child and the next, if they would then be well short of splitting again. */
static void join_children(struct json_rope *rope, struct rope_node **slot, size_t index) {
    struct child *pair = children_of(*slot) + index;
    size_t count = pair[0].node->count + pair[1].node->count;
    size_t size = pair[0].node->size + pair[1].node->size;
    if (!fits(rope, pair->node->height, count + count / 2, size + size / 2)) return;
    struct rope_node *first = owned(rope, &pair[0].node), *next = owned(rope, &pair[1].node);
    if (next->height) shift_ends(next, 0, entries_under(first));
    splice(rope, &pair->node, first->size, (struct change){next->count, 0, 0, bytes_of(next)});
    pair[0].end = pair[1].end;
    drop_child(rope, slot, index + 1);
}

static void rebalance(struct json_rope *rope, struct rope_node **slot, size_t index) {
    if (children_of(*slot)[index].node->count == 0) {
        drop_child(rope, slot, index);
        return;
    }
    if (index + 1 < (*slot)->count) join_children(rope, slot, index);
    if (index > 0) join_children(rope, slot, index - 1);
}

static struct rope_node *change_leaf(struct json_rope *rope, struct rope_node **slot,
                                     uint32_t position, struct change *change) {
    if (change->is_new_leaf) return create(rope, 0, change->growth, change->inserted);
    struct rope_node *leaf = owned(rope, slot);
    size_t offset = offset_of(rope, leaf, position);
    if (change->growth < 0) {
        change->growth = MAX(change->growth, (int64_t)position - leaf->count);
        change->removed = offset_of(rope, leaf, position - change->growth) - offset;
        each_reference(leaf->bytes + offset, change->removed, rope->traits->release);
    }
    splice(rope, slot, offset + change->offset, *change);
    return change->growth < 0 ? NULL : split(rope, slot);
}

/* Returns any new node that is to follow this one. */
static struct rope_node *change_node(struct json_rope *rope, struct rope_node **slot,
                                     uint32_t position, struct change *change) {
    if ((*slot)->height == 0) return change_leaf(rope, slot, position, change);
    struct rope_node *branch = owned(rope, slot);
    size_t index = child_for(branch, entries_under(branch), &position);
    struct child *child = &children_of(branch)[index];
    struct rope_node *sibling = change_node(rope, &child->node, position, change);
    if (change->growth) shift_ends(branch, index, change->growth);
    if (change->growth < 0) rebalance(rope, slot, index);
    if (!sibling) return NULL;

    struct child added = {sibling, child->end};
    child->end -= entries_under(sibling);
    splice(rope, slot, (index + 1) * sizeof added,
           (struct change){1, .inserted = {(const char *)&added, sizeof added}});
    return split(rope, slot);
}

static void change_rope(struct json_rope *rope, uint32_t position, struct change *change) {
    ASSERT(position <= rope->count);
    struct rope_node *sibling = NULL;
    if (rope->root)
        sibling = change_node(rope, &rope->root, position, change);
    else
        rope->root = create(rope, 0, change->growth, change->inserted);
    rope->count += change->growth;
    if (!sibling) return;
    struct child pair[] = {{rope->root, entries_under(rope->root)}, {sibling, rope->count}};
    rope->root = create(rope, sibling->height + 1U, 2, (struct slice){(char *)pair, sizeof pair});
}

void json_rope_insert(struct json_rope *rope, uint32_t position, struct slice entry) {
    change_rope(rope, position, &(struct change){1, .inserted = entry});
}

void json_rope_patch(struct json_rope *rope, uint32_t position, size_t offset, size_t removed,
                     struct slice inserted) {
    change_rope(rope, position, &(struct change){0, offset, removed, inserted});
}

void json_rope_append(struct json_rope *rope, const uint8_t *entries, uint32_t count) {
    while (count > 0) {
        struct change leaf = {.inserted.data = (const char *)entries, .is_new_leaf = true};
        for (; count > 0; count--, leaf.growth++) {
            const uint8_t *end = packed_skip(entries, rope->traits->stride);
            size_t size = leaf.inserted.size + (size_t)(end - entries);
            if (!fits(rope, 0, leaf.growth + 1, size)) break;
            leaf.inserted.size = size;
            entries = end;
        }
        change_rope(rope, rope->count, &leaf);
    }
}

/* Drops a root that is empty or has one child. */
static void shorten(struct json_rope *rope) {
    while (rope->root && rope->root->count <= (rope->root->height > 0)) {
        struct rope_node *root = owned(rope, &rope->root);
        rope->root = root->count ? children_of(root)->node : NULL;
        discard(rope, root);
    }
}

void json_rope_remove(struct json_rope *rope, uint32_t position, uint32_t count) {
    ASSERT(position + count <= rope->count);
    while (count > 0) {
        struct change removal = {-(int64_t)count, .inserted = S("")};
        change_rope(rope, position, &removal);
        count += removal.growth;
        shorten(rope);
    }
}
