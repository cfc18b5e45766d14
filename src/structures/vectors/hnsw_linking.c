/* Choosing links as nodes come and go. No step cuts a layer in two. */
#include <math.h>

#include "structures/vectors/hnsw_layout.h"

static size_t room_of(const struct hnsw *graph, uint32_t node, unsigned layer) {
    size_t count = layer_of(graph, node, layer)->count, most = most_links(graph, layer);
    return count < most ? most - count : 0;
}

/* Joining */

struct newcomer {
    struct hnsw *graph;
    uint32_t node;
    unsigned layer;
};

static struct hnsw_links links_of(struct newcomer new) {
    return hnsw_links(new.graph, new.node, new.layer);
}

/* Whether a search can step to the candidate through one of the newcomer's links. Leaving such
 * candidates out spreads the links in all directions. Copies of one vector cover each other. */
static bool is_covered(struct newcomer new, struct hnsw_match candidate) {
    struct hnsw_links links = links_of(new);
    for (size_t i = 0; i < links.count; i++) {
        if (links.nodes[i] == candidate.node) return true;
        float step = hnsw_distance(new.graph, candidate.node, links.nodes[i]);
        if (step < candidate.distance) return true;
        if (step == candidate.distance &&
            step == hnsw_distance(new.graph, new.node, links.nodes[i]))
            return true;
    }
    return false;
}

/* Puts the newcomer in the middle of one of a full node's links: the one that this shortens most.
 * It fails if that would lengthen the link by `tolerance` or more. */
static bool splice(struct newcomer new, struct hnsw_match full, float tolerance) {
    struct hnsw *graph = new.graph;
    struct hnsw_links links = hnsw_links(graph, full.node, new.layer);
    links.count = MIN(links.count, HNSW_BATCH);
    float old[HNSW_BATCH], steps[HNSW_BATCH], best = tolerance;
    hnsw_measure(graph, vector_of(graph, full.node), links, old);
    hnsw_measure(graph, vector_of(graph, new.node), links, steps);
    uint32_t far = new.node;
    for (size_t i = 0; i < links.count; i++) {
        float growth = MAX(steps[i], full.distance) - old[i];
        if (growth < best) best = growth, far = links.nodes[i];
    }
    if (far == new.node) return false;
    hnsw_unlink(graph, full.node, far, new.layer);
    hnsw_link(graph, new.node, full.node, new.layer);
    if (!hnsw_are_linked(graph, new.node, far, new.layer))
        hnsw_link(graph, new.node, far, new.layer);
    return true;
}

static void try_to_link(struct newcomer new, struct hnsw_match candidate, float tolerance) {
    if (room_of(new.graph, candidate.node, new.layer))
        hnsw_link(new.graph, new.node, candidate.node, new.layer);
    else if (room_of(new.graph, new.node, new.layer) >= 2)
        splice(new, candidate, tolerance);
}

static void choose_links(struct newcomer new, const hnsw_matches *candidates) {
    size_t wanted = new.layer ? new.graph->m * 3 / 4 : new.graph->m;
    size_t fewest = new.layer ? 2 : MAX(new.graph->m * 3 / 8, 2);
    const struct hnsw_match *end = candidates->items + candidates->count, *each;
    for (each = candidates->items; each < end && links_of(new).count < wanted; each++)
        if (!is_covered(new, *each)) try_to_link(new, *each, 0);
    for (each = candidates->items; each < end && links_of(new).count < fewest; each++)
        if (!hnsw_are_linked(new.graph, new.node, each->node, new.layer))
            try_to_link(new, *each, INFINITY);
}

/* The node has no links, and is not the entry. */
static void join(struct hnsw *graph, uint32_t node, size_t effort) {
    unsigned level = hnsw_level(graph, node), top = hnsw_level(graph, graph->entry);
    struct hnsw_query query = {vector_of(graph, node), .count = MAX(effort, graph->m)};
    struct hnsw_match start = hnsw_descend(graph, query.vector, level);
    for (unsigned layer = MIN(level, top) + 1; layer-- > 0;) {
        hnsw_matches candidates = hnsw_explore(graph, &query, start, layer);
        choose_links((struct newcomer){graph, node, layer}, &candidates);
        start = candidates.items[0];
        VECTOR_FREE(&candidates);
    }
    if (level > top) graph->entry = node;
}

void hnsw_add(struct hnsw *graph, const void *vector, uint64_t chance, size_t effort) {
    unsigned level = 0;
    for (uint64_t bar = UINT64_MAX / graph->m; chance < bar && level < HNSW_MAX_LEVEL; level++)
        bar /= graph->m;
    uint32_t node = hnsw_count(graph);
    hnsw_load_vector(graph, vector, level);
    if (node == 0)
        graph->entry = 0;
    else
        join(graph, node, effort);
}

/* Leaving */

/* The cheapest way for a node to join a tree. */
struct way {
    uint32_t to;
    float cost; /* -INFINITY if the link is there already. */
};

/* A full node is a last resort. */
static struct way better_way(const struct hnsw *graph, struct way old, struct way new,
                             unsigned layer) {
    if (old.cost == -INFINITY) return old;
    bool had_room = room_of(graph, old.to, layer), has_room = room_of(graph, new.to, layer);
    return (had_room == has_room ? new.cost < old.cost : has_room) ? new : old;
}

/* A full node gets one more link only if the layer might otherwise fall apart. Without that rule,
 * a removal would put back nearly all that it took, and the links would pile up. */
static void join_tree(struct hnsw *graph, uint32_t joiner, struct way way, struct hnsw_links tree,
                      unsigned layer) {
    if (way.cost == -INFINITY) return;
    bool has_room = room_of(graph, joiner, layer) && room_of(graph, way.to, layer);
    if (has_room || !hnsw_find_short_path(graph, joiner, tree, layer))
        hnsw_link(graph, joiner, way.to, layer);
}

/* Connects a departed node's neighbours by a minimum spanning tree, with Prim's algorithm. */
static void mend(struct hnsw *graph, struct hnsw_links orphans, unsigned layer) {
    uint32_t outside[HNSW_BATCH], inside[HNSW_BATCH];
    struct way ways[HNSW_BATCH];
    for (size_t i = 0; i < orphans.count; i++) {
        outside[i] = orphans.nodes[i];
        ways[i] = (struct way){orphans.nodes[0], i ? INFINITY : -INFINITY};
    }
    for (size_t left = orphans.count, next = 0; left > 0;) {
        uint32_t joiner = outside[next];
        struct hnsw_links tree = {inside, orphans.count - left};
        join_tree(graph, joiner, ways[next], tree, layer);
        inside[tree.count] = joiner;
        outside[next] = outside[--left];
        ways[next] = ways[left];

        float costs[HNSW_BATCH];
        hnsw_measure(graph, vector_of(graph, joiner), (struct hnsw_links){outside, left}, costs);
        next = 0;
        for (size_t i = 0; i < left; i++) {
            ways[i] = hnsw_are_linked(graph, joiner, outside[i], layer)
                          ? (struct way){joiner, -INFINITY}
                          : better_way(graph, ways[i], (struct way){joiner, costs[i]}, layer);
            if (ways[i].cost < ways[next].cost) next = i;
        }
    }
}

/* A neighbour in the node's highest layer that has any. The graph has another node. */
static uint32_t heir_of(const struct hnsw *graph, uint32_t node) {
    for (unsigned layer = hnsw_level(graph, node) + 1; layer-- > 0;)
        if (hnsw_links(graph, node, layer).count) return hnsw_links(graph, node, layer).nodes[0];
    return node == 0;
}

static void leave(struct hnsw *graph, uint32_t node) {
    if (node == graph->entry) graph->entry = heir_of(graph, node);
    for (unsigned layer = 0; layer <= hnsw_level(graph, node); layer++) {
        struct hnsw_links links = hnsw_links(graph, node, layer);
        if (!links.count) continue;
        uint32_t *orphans = memory_copy(links.nodes, links.count * sizeof *orphans);
        for (size_t i = 0; i < links.count; i++) hnsw_unlink(graph, node, orphans[i], layer);
        /* Batches overlap by one, so that their trees meet. */
        for (size_t i = 0; i + 1 < links.count; i += HNSW_BATCH - 1)
            mend(graph, (struct hnsw_links){orphans + i, MIN(links.count - i, HNSW_BATCH)}, layer);
        memory_free(orphans);
    }
}

void hnsw_move(struct hnsw *graph, uint32_t node, const void *vector, size_t effort) {
    bool is_alone = hnsw_count(graph) == 1;
    if (!is_alone) leave(graph, node);
    memcpy(paged_array_edit(&graph->vectors, node), vector, graph->space.size);
    if (!is_alone) join(graph, node, effort);
}

void hnsw_remove(struct hnsw *graph, uint32_t node) {
    if (hnsw_count(graph) > 1) leave(graph, node);
    hnsw_drop_unlinked(graph, node);
}
