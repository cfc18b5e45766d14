/* hnsw.h: vectors in a hierarchical navigable small world, a graph for finding near neighbours
 * (Malkov and Yashunin, 2016).
 *
 * Every node is in layer 0, and about one in M of each layer is in the next too. A search walks
 * down from the entry, the highest node. Unlike the paper's, each link here goes both ways. So a
 * node can really be removed, and Redis, which insists on that, can load the graph.
 *
 * Contract:  nodes are numbered from 0 with no gaps. The same calls build the same graph. A search
 *            is approximate, unless it says otherwise or the graph is small.
 * Ownership: vectors are copied in. A change invalidates every pointer into the graph.
 * Threads:   no locking inside. Any number of readers may share a graph that nobody changes.
 *            A graph and its twin may each be used by another thread. */
#pragma once
#include "memory/vector.h"
#include "structures/vectors/kernels.h"

enum {
    HNSW_MAX_LEVEL = 16,
    HNSW_MAX_LINKS = 1 << 14, /* In one layer of a node that is loaded. */
    HNSW_BATCH = 64,          /* The most vectors that `measure` is given at once. */
};

#define HNSW_MAX_NODES (UINT32_MAX - 1)

/* What vectors are. `measure` is symmetric, and never gives NaN. */
struct space {
    size_t dimensions;
    size_t size; /* Of a vector in bytes, with whatever else its owner keeps beside it. */
    void (*measure)(const struct space *space, const void *one, const void *const *others,
                    size_t count, float *distances);
};

struct hnsw;

/* A node keeps about `m` links in each layer at most, and twice that in layer 0. */
struct hnsw *hnsw_create(struct space space, unsigned m);
void hnsw_destroy(struct hnsw *graph);
struct hnsw *hnsw_copy(const struct hnsw *graph);
struct hnsw *hnsw_twin(const struct hnsw *graph); /* It shares the graph's pieces. */
size_t hnsw_memory(const struct hnsw *graph);
void hnsw_compact(struct hnsw **handle, uint32_t node); /* See memory.h. Do it for each node. */

/* Reading */

struct hnsw_links {
    const uint32_t *nodes;
    size_t count;
};

uint32_t hnsw_count(const struct hnsw *graph);
unsigned hnsw_m(const struct hnsw *graph);
uint32_t hnsw_entry(const struct hnsw *graph); /* Of a graph that is not empty. */
const void *hnsw_vector(const struct hnsw *graph, uint32_t node);
unsigned hnsw_level(const struct hnsw *graph, uint32_t node); /* Its highest layer. */
struct hnsw_links hnsw_links(const struct hnsw *graph, uint32_t node, unsigned layer);
float hnsw_distance(const struct hnsw *graph, uint32_t node, uint32_t other);

/* Changing. `effort` is the width of the search for a node's neighbours. */

/* The node gets the next number. Its level follows from `chance`, which should look random. */
void hnsw_add(struct hnsw *graph, const void *vector, uint64_t chance, size_t effort);
void hnsw_move(struct hnsw *graph, uint32_t node, const void *vector, size_t effort);
void hnsw_remove(struct hnsw *graph, uint32_t node); /* The last node takes its number. */

/* Searching */

struct hnsw_query {
    const void *vector;
    size_t count;  /* The most matches to find. At least 1. */
    size_t effort; /* How many of the nearest nodes to explore: EF. */
    bool is_exact; /* Measures every node. */

    /* Optional. While too few nodes are accepted, the search goes on past its `effort`, until it
     * has explored `most_effort` of them. */
    bool (*accepts)(uint32_t node, void *context);
    void *context;
    size_t most_effort;
};

struct hnsw_match {
    uint32_t node;
    float distance;
};
typedef VECTOR(struct hnsw_match) hnsw_matches;

hnsw_matches hnsw_search(const struct hnsw *graph,
                         const struct hnsw_query *query); /* Nearest first. */
void hnsw_free_scratch(void); /* A thread that searches keeps a bit for each node. */

/* Loading: each vector, then each node's layers from the lowest, and then the end. Nothing is
 * trusted but that links name nodes that exist. If the end fails, destroy the graph. */

void hnsw_load_vector(struct hnsw *graph, const void *vector, unsigned level);
void hnsw_load_links(struct hnsw *graph, uint32_t node, unsigned layer, struct hnsw_links links);
bool hnsw_load_end(struct hnsw *graph, uint32_t entry);

bool hnsw_is_valid(const struct hnsw *graph); /* Checks every invariant, in O(links). */
