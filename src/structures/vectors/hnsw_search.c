/* Finding a vector's nearest nodes. */
#include "base/cache.h"
#include "structures/vectors/hnsw_layout.h"
#include "sync/thread_slot.h"

/* Measuring */

void hnsw_measure(const struct hnsw *graph, const void *vector, struct hnsw_links nodes,
                  float *distances) {
    enum { MOST_FETCHED = 1024 }; /* Bytes. The processor follows a longer vector by itself. */
    ASSERT(nodes.count <= HNSW_BATCH);
    const void *others[HNSW_BATCH];
    size_t size = MIN(graph->space.size, MOST_FETCHED);
    for (size_t i = 0; i < nodes.count; i++) {
        others[i] = vector_of(graph, nodes.nodes[i]);
        cache_fetch(others[i]);
        cache_fetch_rest(others[i], size);
    }
    graph->space.measure(&graph->space, vector, others, nodes.count, distances);
}

float hnsw_distance(const struct hnsw *graph, uint32_t node, uint32_t other) {
    float distance;
    const void *others[] = {vector_of(graph, other)};
    graph->space.measure(&graph->space, vector_of(graph, node), others, 1, &distance);
    return distance;
}

static struct hnsw_links batch_of(struct hnsw_links all, size_t first) {
    return (struct hnsw_links){all.nodes + first, MIN(all.count - first, HNSW_BATCH)};
}

/* Ranks. A rank is a distance and a node in one number, which orders as they do. */

static uint32_t flip_if_negative(uint32_t bits) { return bits ^ (bits >> 31) * INT32_MAX; }

static int64_t rank_of(struct hnsw_match match) {
    uint32_t bits;
    memcpy(&bits, &match.distance, sizeof bits);
    return (int64_t)((uint64_t)flip_if_negative(bits) << 32 | match.node);
}

static struct hnsw_match match_of(int64_t rank) {
    struct hnsw_match match = {(uint32_t)rank};
    uint32_t bits = flip_if_negative((uint32_t)((uint64_t)rank >> 32));
    memcpy(&match.distance, &bits, sizeof bits);
    return match;
}

/* A binary heap, with the greatest on top. */
typedef VECTOR(int64_t) heap;

static void sift_up(heap *ranks, size_t at, int64_t rank) {
    for (; at > 0 && ranks->items[(at - 1) / 2] < rank; at = (at - 1) / 2)
        ranks->items[at] = ranks->items[(at - 1) / 2];
    ranks->items[at] = rank;
}

static void heap_push(heap *ranks, int64_t rank) {
    VECTOR_PUSH(ranks, rank);
    sift_up(ranks, ranks->count - 1, rank);
}

/* The hole sinks to the bottom first, which takes no branch that is hard to predict. */
static void heap_replace_top(heap *ranks, int64_t rank) {
    int64_t *items = ranks->items;
    size_t at = 0, child = 1;
    for (; child + 1 < ranks->count; at = child, child = 2 * at + 1) {
        child += items[child + 1] > items[child];
        items[at] = items[child];
    }
    if (child < ranks->count) items[at] = items[child], at = child;
    sift_up(ranks, at, rank);
}

static int64_t heap_pop(heap *ranks) {
    int64_t top = ranks->items[0], last = ranks->items[--ranks->count];
    heap_replace_top(ranks, last);
    return top;
}

/* The nearest so far. */
struct shortlist {
    heap ranks;
    size_t width;
    int64_t bar; /* What a rank must be below to get in. */
};

static struct shortlist shortlist_of(size_t width) {
    return (struct shortlist){.width = width, .bar = INT64_MAX};
}

static void admit(struct shortlist *list, int64_t rank) {
    (list->ranks.count < list->width ? heap_push : heap_replace_top)(&list->ranks, rank);
    if (list->ranks.count == list->width) list->bar = list->ranks.items[0];
}

static void admit_if_accepted(struct shortlist *list, const struct hnsw_query *query,
                              int64_t rank) {
    if (rank < list->bar && (!query->accepts || query->accepts((uint32_t)rank, query->context)))
        admit(list, rank);
}

/* Frees the list. */
static hnsw_matches nearest_of(struct shortlist *list, size_t count) {
    while (list->ranks.count > count) heap_pop(&list->ranks);
    count = list->ranks.count;
    hnsw_matches matches = {memory_alloc((count + 1) * sizeof(struct hnsw_match)), count,
                            count + 1};
    while (count > 0) matches.items[--count] = match_of(heap_pop(&list->ranks));
    VECTOR_FREE(&list->ranks);
    return matches;
}

/* The nodes that a search has met. Between searches every bit is clear. */

static uint64_t *met_bits[THREAD_SLOTS]; /* A thread that ends leaves its own to the next. */

struct trail {
    uint64_t *bits;
    VECTOR(uint32_t) nodes;
};

void hnsw_free_scratch(void) {
    memory_free(met_bits[thread_slot]);
    met_bits[thread_slot] = NULL;
}

static struct trail trail_start(const struct hnsw *graph) {
    uint64_t **bits = &met_bits[thread_slot];
    size_t size = (hnsw_count(graph) / 64 + 1) * sizeof **bits;
    if (memory_size(*bits) < size) {
        hnsw_free_scratch();
        *bits = memory_alloc(2 * size);
        memset(*bits, 0, memory_size(*bits));
    }
    return (struct trail){*bits};
}

/* Returns those that had not been met. */
static struct hnsw_links trail_meet(struct trail *trail, struct hnsw_links nodes) {
    enum { FIRST_CAPACITY = 2048 };
    if (trail->nodes.count + nodes.count >= trail->nodes.capacity) {
        trail->nodes.capacity = MAX(2 * (trail->nodes.count + nodes.count), FIRST_CAPACITY);
        trail->nodes.items =
            memory_resize(trail->nodes.items, trail->nodes.capacity * sizeof(uint32_t));
    }
    uint32_t *fresh = trail->nodes.items + trail->nodes.count;
    size_t count = 0;
    for (size_t i = 0; i < nodes.count; i++) {
        uint32_t node = fresh[count] = nodes.nodes[i];
        uint64_t *word = &trail->bits[node / 64], bit = UINT64_C(1) << node % 64;
        count += !(*word & bit);
        *word |= bit;
    }
    trail->nodes.count += count;
    return (struct hnsw_links){fresh, count};
}

static void trail_end(struct trail *trail) {
    for (size_t i = 0; i < trail->nodes.count; i++) trail->bits[trail->nodes.items[i] / 64] = 0;
    VECTOR_FREE(&trail->nodes);
}

static bool trail_has_any(const struct trail *trail, struct hnsw_links nodes) {
    for (size_t i = 0; i < nodes.count; i++)
        if (trail->bits[nodes.nodes[i] / 64] >> nodes.nodes[i] % 64 & 1) return true;
    return false;
}

/* Short paths. Two steps are taken from each end, along a node's first batch of links alone. */

static struct hnsw_links first_links(const struct hnsw *graph, uint32_t node, unsigned layer) {
    return batch_of(hnsw_links(graph, node, layer), 0);
}

bool hnsw_find_short_path(const struct hnsw *graph, uint32_t from, struct hnsw_links goals,
                          unsigned layer) {
    struct trail trail = trail_start(graph);
    struct hnsw_links steps = first_links(graph, from, layer);
    trail_meet(&trail, steps);
    for (size_t i = 0; i < steps.count; i++)
        trail_meet(&trail, first_links(graph, steps.nodes[i], layer));
    bool is_found = false;
    for (size_t goal = 0; goal < goals.count && !is_found; goal++) {
        steps = first_links(graph, goals.nodes[goal], layer);
        for (size_t i = 0; i < steps.count && !is_found; i++)
            is_found = trail_has_any(&trail, first_links(graph, steps.nodes[i], layer));
    }
    trail_end(&trail);
    return is_found;
}

/* Searching */

struct hnsw_match hnsw_descend(const struct hnsw *graph, const void *vector, unsigned layer) {
    struct hnsw_match best = {graph->entry};
    hnsw_measure(graph, vector, (struct hnsw_links){&graph->entry, 1}, &best.distance);
    for (unsigned above = hnsw_level(graph, graph->entry); above > layer;) {
        uint32_t from = best.node;
        struct hnsw_links links = hnsw_links(graph, from, above);
        for (size_t first = 0; first < links.count; first += HNSW_BATCH) {
            struct hnsw_links batch = batch_of(links, first);
            float distances[HNSW_BATCH];
            hnsw_measure(graph, vector, batch, distances);
            for (size_t i = 0; i < batch.count; i++)
                if (distances[i] < best.distance)
                    best = (struct hnsw_match){batch.nodes[i], distances[i]};
        }
        if (best.node == from) above--;
    }
    return best;
}

struct exploration {
    const struct hnsw *graph;
    const struct hnsw_query *query;
    struct trail trail;
    heap frontier;         /* Nodes to explore. Ranks are inverted, so the nearest is on top. */
    struct shortlist beam; /* The nearest, whether or not they are accepted. */
};

static void fetch_links(const struct hnsw *graph, uint32_t node) {
    const char *block = paged_array_block(&graph->links, node);
    cache_fetch(block);
    cache_fetch_rest(block, 2 * (size_t)CACHE_LINE);
}

static void explore_node(struct exploration *search, uint32_t node, unsigned layer) {
    const struct hnsw *graph = search->graph;
    struct hnsw_links fresh = trail_meet(&search->trail, hnsw_links(graph, node, layer));
    if (search->frontier.count) fetch_links(graph, (uint32_t)~search->frontier.items[0]);
    for (size_t first = 0; first < fresh.count; first += HNSW_BATCH) {
        struct hnsw_links batch = batch_of(fresh, first);
        float distances[HNSW_BATCH];
        hnsw_measure(graph, search->query->vector, batch, distances);
        for (size_t i = 0; i < batch.count; i++) {
            int64_t rank = rank_of((struct hnsw_match){batch.nodes[i], distances[i]});
            if (rank < search->beam.bar)
                admit(&search->beam, rank);
            else if (!search->query->accepts)
                continue;
            heap_push(&search->frontier, ~rank);
            cache_fetch(paged_array_at(&graph->links, batch.nodes[i]));
        }
    }
}

/* A filter is costly, so a node is put to it only when its turn comes to be explored. */
static struct shortlist explore_with_filter(struct exploration *search) {
    const struct hnsw_query *query = search->query;
    struct shortlist accepted = shortlist_of(2 * query->count); /* The last are the least sure. */
    for (size_t explored = 0; search->frontier.count; explored++) {
        int64_t rank = ~heap_pop(&search->frontier);
        if (rank > search->beam.bar && rank > accepted.bar) break;
        admit_if_accepted(&accepted, query, rank);
        if (rank <= search->beam.bar || explored < query->most_effort)
            explore_node(search, (uint32_t)rank, 0);
    }
    return accepted;
}

FLATTEN hnsw_matches hnsw_explore(const struct hnsw *graph, const struct hnsw_query *query,
                                  struct hnsw_match start, unsigned layer) {
    struct exploration search = {graph, query, trail_start(graph),
                                 .beam = shortlist_of(MAX(query->effort, query->count))};
    trail_meet(&search.trail, (struct hnsw_links){&start.node, 1});
    admit(&search.beam, rank_of(start));
    heap_push(&search.frontier, ~rank_of(start));
    if (query->accepts) {
        struct shortlist accepted = explore_with_filter(&search);
        VECTOR_FREE(&search.beam.ranks);
        search.beam = accepted;
    } else {
        while (search.frontier.count && ~search.frontier.items[0] <= search.beam.bar)
            explore_node(&search, (uint32_t)~heap_pop(&search.frontier), layer);
    }
    trail_end(&search.trail);
    VECTOR_FREE(&search.frontier);
    return nearest_of(&search.beam, query->count);
}

static hnsw_matches scan(const struct hnsw *graph, const struct hnsw_query *query) {
    struct shortlist nearest = shortlist_of(query->count);
    for (uint32_t first = 0, count; first < hnsw_count(graph); first += count) {
        count = MIN(hnsw_count(graph) - first, HNSW_BATCH);
        const void *vectors[HNSW_BATCH];
        float distances[HNSW_BATCH];
        for (uint32_t i = 0; i < count; i++) vectors[i] = vector_of(graph, first + i);
        graph->space.measure(&graph->space, query->vector, vectors, count, distances);
        for (uint32_t i = 0; i < count; i++)
            admit_if_accepted(&nearest, query,
                              rank_of((struct hnsw_match){first + i, distances[i]}));
    }
    return nearest_of(&nearest, query->count);
}

hnsw_matches hnsw_search(const struct hnsw *graph, const struct hnsw_query *query) {
    enum { SCANNED_PER_EXPLORED = 8 }; /* Measuring that many in a row costs about as much. */
    ASSERT(query->count > 0);
    size_t effort = MAX(query->effort, query->count);
    if (query->is_exact || hnsw_count(graph) / SCANNED_PER_EXPLORED <= effort)
        return scan(graph, query);
    return hnsw_explore(graph, query, hnsw_descend(graph, query->vector, 0), 0);
}
