/* hnsw_layout.h: how a graph is stored. For its own files alone.
 *
 * Vectors lie side by side, so that a search reaches each with one cache miss. A node's links are
 * one block, just large enough:
 *
 *   | refcount | layer 0: count, layers above | links ... | layer 1: count, layers above | ... */
#pragma once
#include "structures/paged_array.h"
#include "structures/vectors/hnsw.h"

struct layer {
    uint32_t count : 24, layers_above : 8;
    uint32_t nodes[];
};

struct hnsw {
    struct space space;
    struct paged_array vectors, links;
    size_t link_bytes;
    uint32_t entry;
    unsigned m;
};

static inline const void *vector_of(const struct hnsw *graph, uint32_t node) {
    return paged_array_at(&graph->vectors, node);
}

static inline struct layer *layer_in(void *block, unsigned number) {
    struct layer *layer = (void *)((struct refcount *)block + 1);
    for (; number > 0; number--) layer = (void *)(layer->nodes + layer->count);
    return layer;
}

static inline const struct layer *layer_of(const struct hnsw *graph, uint32_t node,
                                           unsigned number) {
    return layer_in(paged_array_block(&graph->links, node), number);
}

static inline size_t most_links(const struct hnsw *graph, unsigned layer) {
    return layer ? graph->m : 2 * graph->m;
}

/* hnsw.c. The first three change both ends of a link. */
void hnsw_link(struct hnsw *graph, uint32_t node, uint32_t other, unsigned layer);
void hnsw_unlink(struct hnsw *graph, uint32_t node, uint32_t other, unsigned layer);
void hnsw_drop_unlinked(struct hnsw *graph, uint32_t node);
bool hnsw_are_linked(const struct hnsw *graph, uint32_t node, uint32_t other, unsigned layer);

/* hnsw_search.c */
void hnsw_measure(const struct hnsw *graph, const void *vector, struct hnsw_links nodes,
                  float *distances); /* Up to HNSW_BATCH of them. */
/* Whether it finds a path of up to four links from a node to one of the goals. */
bool hnsw_find_short_path(const struct hnsw *graph, uint32_t from, struct hnsw_links goals,
                          unsigned layer);
/* Walks greedily from the entry through the layers above `layer`. */
struct hnsw_match hnsw_descend(const struct hnsw *graph, const void *vector, unsigned layer);
hnsw_matches hnsw_explore(const struct hnsw *graph, const struct hnsw_query *query,
                          struct hnsw_match start, unsigned layer);
