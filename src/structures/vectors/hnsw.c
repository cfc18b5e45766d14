/* A graph's nodes and links, as they are stored. */
#include "base/rng.h"
#include "structures/vectors/hnsw_layout.h"

struct hnsw *hnsw_create(struct space space, unsigned m) {
    return NEW(struct hnsw, .space = space, .vectors = paged_array_of_records(space.size),
               .links = paged_array_of_blocks(), .m = m);
}

void hnsw_destroy(struct hnsw *graph) {
    paged_array_clear(&graph->vectors);
    paged_array_clear(&graph->links);
    memory_free(graph);
}

struct hnsw *hnsw_twin(const struct hnsw *graph) {
    struct hnsw *twin = memory_copy(graph, sizeof *graph);
    twin->vectors = paged_array_twin(&graph->vectors);
    twin->links = paged_array_twin(&graph->links);
    return twin;
}

size_t hnsw_memory(const struct hnsw *graph) {
    return memory_size(graph) + paged_array_memory(&graph->vectors) +
           paged_array_memory(&graph->links) + graph->link_bytes;
}

/* Reading */

uint32_t hnsw_count(const struct hnsw *graph) { return graph->vectors.count; }
unsigned hnsw_m(const struct hnsw *graph) { return graph->m; }
uint32_t hnsw_entry(const struct hnsw *graph) { return graph->entry; }
const void *hnsw_vector(const struct hnsw *graph, uint32_t node) { return vector_of(graph, node); }

unsigned hnsw_level(const struct hnsw *graph, uint32_t node) {
    return layer_of(graph, node, 0)->layers_above;
}

struct hnsw_links hnsw_links(const struct hnsw *graph, uint32_t node, unsigned layer) {
    ASSERT(layer <= hnsw_level(graph, node));
    const struct layer *links = layer_of(graph, node, layer);
    return (struct hnsw_links){links->nodes, links->count};
}

static size_t place_in(const struct layer *layer, uint32_t node) {
    size_t place = 0;
    while (place < layer->count && layer->nodes[place] != node) place++;
    return place;
}

bool hnsw_are_linked(const struct hnsw *graph, uint32_t node, uint32_t other, unsigned layer) {
    const struct layer *links = layer_of(graph, node, layer);
    return place_in(links, other) < links->count;
}

/* Blocks of links */

static size_t block_size(void *block) {
    return (size_t)((char *)layer_in(block, layer_in(block, 0)->layers_above + 1U) - (char *)block);
}

static void *copy_block(void *block, size_t size) {
    struct refcount *copy = memory_alloc(size);
    *copy = (struct refcount){0};
    memcpy(copy + 1, layer_in(block, 0), block_size(block) - sizeof *copy);
    return copy;
}

/* A node's block, unshared, with room for `extra` more links and little more. */
static void *edit_block(struct hnsw *graph, uint32_t node, size_t extra) {
    enum { MOST_SLACK = 8 };
    void *block = *(void **)paged_array_edit(&graph->links, node);
    size_t size = block_size(block) + extra * sizeof(uint32_t), room = memory_size(block);
    bool fits = size <= room && room <= size + MAX(size / 8, MOST_SLACK);
    if (fits && !refcount_is_shared(block)) return block;
    block = copy_block(block, size);
    graph->link_bytes += memory_size(block) - room;
    paged_array_set_block(&graph->links, node, block);
    return block;
}

static void add_links(struct hnsw *graph, uint32_t node, unsigned number, struct hnsw_links added) {
    void *block = edit_block(graph, node, added.count);
    struct layer *layer = layer_in(block, number);
    uint32_t *end = layer->nodes + layer->count;
    memmove(end + added.count, end, block_size(block) - (size_t)((char *)end - (char *)block));
    for (size_t i = 0; i < added.count; i++) end[i] = added.nodes[i];
    layer->count += added.count;
}

static uint32_t *link_to(void *block, unsigned number, uint32_t other) {
    struct layer *layer = layer_in(block, number);
    size_t place = place_in(layer, other);
    REQUIRE(place < layer->count);
    return &layer->nodes[place];
}

static void remove_link(struct hnsw *graph, uint32_t node, unsigned number, uint32_t other) {
    void *block = edit_block(graph, node, 0);
    uint32_t *link = link_to(block, number, other);
    memmove(link, link + 1, block_size(block) - (size_t)((char *)(link + 1) - (char *)block));
    layer_in(block, number)->count--;
}

void hnsw_link(struct hnsw *graph, uint32_t node, uint32_t other, unsigned layer) {
    ASSERT(node != other && !hnsw_are_linked(graph, node, other, layer));
    add_links(graph, node, layer, (struct hnsw_links){&other, 1});
    add_links(graph, other, layer, (struct hnsw_links){&node, 1});
}

void hnsw_unlink(struct hnsw *graph, uint32_t node, uint32_t other, unsigned layer) {
    remove_link(graph, node, layer, other);
    remove_link(graph, other, layer, node);
}

/* Nodes */

void hnsw_load_vector(struct hnsw *graph, const void *vector, unsigned level) {
    ASSERT(level <= HNSW_MAX_LEVEL);
    void *block = memory_alloc_zeroed(sizeof(struct refcount) + (level + 1) * sizeof(struct layer));
    for (unsigned i = 0; i <= level; i++) layer_in(block, i)->layers_above = level - i;
    graph->link_bytes += memory_size(block);
    paged_array_push(&graph->links, &block);
    paged_array_push(&graph->vectors, vector);
}

void hnsw_load_links(struct hnsw *graph, uint32_t node, unsigned layer, struct hnsw_links links) {
    add_links(graph, node, layer, links);
}

void hnsw_drop_unlinked(struct hnsw *graph, uint32_t node) {
    uint32_t last = hnsw_count(graph) - 1;
    for (unsigned layer = 0; layer <= hnsw_level(graph, last); layer++) {
        struct hnsw_links links = hnsw_links(graph, last, layer);
        for (size_t i = 0; i < links.count; i++)
            *link_to(edit_block(graph, links.nodes[i], 0), layer, last) = node;
    }
    if (graph->entry == last) graph->entry = node;
    graph->link_bytes -= memory_size(paged_array_block(&graph->links, node));
    paged_array_remove(&graph->links, node);
    paged_array_remove(&graph->vectors, node);
}

struct hnsw *hnsw_copy(const struct hnsw *graph) {
    struct hnsw *copy = hnsw_create(graph->space, graph->m);
    copy->entry = graph->entry;
    for (uint32_t node = 0; node < hnsw_count(graph); node++) {
        void *block = paged_array_block(&graph->links, node);
        block = copy_block(block, block_size(block));
        copy->link_bytes += memory_size(block);
        paged_array_push(&copy->links, &block);
        paged_array_push(&copy->vectors, vector_of(graph, node));
    }
    return copy;
}

void hnsw_compact(struct hnsw **handle, uint32_t node) {
    struct hnsw *graph = *handle = node ? *handle : memory_compact(*handle);
    paged_array_compact(&graph->vectors, node);
    paged_array_compact(&graph->links, node);
    void **block = paged_array_edit(&graph->links, node);
    *block = memory_compact(*block);
}

/* Checking */

static uint64_t link_hash(uint64_t key, uint64_t from, uint64_t to) {
    struct rng mixer = rng_create(key + (from << 32 | to));
    mixer.state = rng_next(&mixer) ^ key;
    return rng_next(&mixer);
}

/* Links go both ways if their hashes sum to the same as those of their reverses. The hashes' keys
 * are secret, so no payload can be made to fit. */
bool hnsw_is_valid(const struct hnsw *graph) {
    uint64_t keys[HNSW_MAX_LEVEL + 1], balance = 0, list_number = 0;
    for (size_t i = 0; i < COUNT_OF(keys); i++) keys[i] = rng_next(rng_of_thread());
    uint64_t *last_listed_in = memory_alloc_zeroed((hnsw_count(graph) + 1UL) * sizeof(uint64_t));
    bool has_repeats = false;
    for (uint32_t node = 0; node < hnsw_count(graph); node++)
        for (unsigned layer = 0; layer <= hnsw_level(graph, node); layer++) {
            struct hnsw_links links = hnsw_links(graph, node, layer);
            last_listed_in[node] = ++list_number;
            for (const uint32_t *other = links.nodes; other < links.nodes + links.count; other++) {
                has_repeats |= last_listed_in[*other] == list_number;
                last_listed_in[*other] = list_number;
                balance +=
                    link_hash(keys[layer], node, *other) - link_hash(keys[layer], *other, node);
            }
        }
    memory_free(last_listed_in);
    return !has_repeats && balance == 0 && (graph->entry < hnsw_count(graph) || !hnsw_count(graph));
}

bool hnsw_load_end(struct hnsw *graph, uint32_t entry) {
    graph->entry = entry;
    return hnsw_is_valid(graph);
}
