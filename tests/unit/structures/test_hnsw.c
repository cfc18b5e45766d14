#include "check.h"
#include "structures/vectors/hnsw.h"

enum { DIMENSIONS = 4, M = 6, EFFORT = 24, NODES = 1200, NEAREST = 5 };

struct point {
    float at[DIMENSIONS];
};

/* Less 1, so that some distances are negative. */
static float distance_between(const struct point *a, const struct point *b) {
    float sum = -1;
    for (size_t i = 0; i < DIMENSIONS; i++) sum += (a->at[i] - b->at[i]) * (a->at[i] - b->at[i]);
    return sum;
}

static void measure(const struct space *space, const void *one, const void *const *others,
                    size_t count, float *distances) {
    CHECK(count <= HNSW_BATCH);
    for (size_t i = 0; i < count; i++) distances[i] = distance_between(one, others[i]);
}

static const struct space space = {DIMENSIONS, sizeof(struct point), measure};

struct model {
    struct hnsw *graph;
    struct point points[NODES];
    uint32_t count;
};

/* In ten clusters that lie far apart. With `kinds`, there are only that many different points. */
static struct point random_point(struct rng *rng, uint64_t kinds) {
    struct rng own = rng_create(kinds ? rng_below(rng, kinds) : rng_next(rng));
    struct point point;
    for (size_t i = 0; i < DIMENSIONS; i++) point.at[i] = (float)rng_below(&own, 4096) / 1024;
    point.at[0] += 20 * (float)rng_below(&own, 10);
    return point;
}

static void add(struct model *model, struct rng *rng, uint64_t kinds) {
    model->points[model->count] = random_point(rng, kinds);
    hnsw_add(model->graph, &model->points[model->count++], rng_next(rng), EFFORT);
}

static void remove_one(struct model *model, struct rng *rng) {
    uint32_t node =
        rng_below(rng, 20) ? (uint32_t)rng_below(rng, model->count) : hnsw_entry(model->graph);
    hnsw_remove(model->graph, node);
    model->points[node] = model->points[--model->count];
}

static void check_connected(const struct hnsw *graph, unsigned layer) {
    uint32_t queue[NODES] = {hnsw_entry(graph)}, reached = 1, members = 0;
    bool seen[NODES] = {0};
    seen[queue[0]] = true;
    for (uint32_t i = 0; i < reached; i++) {
        struct hnsw_links links = hnsw_links(graph, queue[i], layer);
        CHECK(links.count <= 3 * (size_t)M);
        for (size_t j = 0; j < links.count; j++)
            if (!seen[links.nodes[j]]) seen[queue[reached++] = links.nodes[j]] = true;
    }
    for (uint32_t node = 0; node < hnsw_count(graph); node++)
        members += hnsw_level(graph, node) >= layer;
    CHECK(reached == members);
}

static void check_sound(const struct model *model) {
    const struct hnsw *graph = model->graph;
    CHECK(hnsw_count(graph) == model->count && hnsw_is_valid(graph));
    for (uint32_t i = 0; i < model->count; i++) {
        CHECK(distance_between(hnsw_vector(graph, i), &model->points[i]) == -1);
        CHECK(hnsw_level(graph, i) <= hnsw_level(graph, hnsw_entry(graph)));
    }
    for (unsigned layer = 0; model->count && layer <= hnsw_level(graph, hnsw_entry(graph)); layer++)
        check_connected(graph, layer);
}

static bool is_twentieth(uint32_t node, void *context) { return node % 20 == 0; }

/* The share of matches that fewer than NEAREST accepted nodes beat. */
static double recall(const struct model *model, struct rng *rng, struct hnsw_query query) {
    enum { QUERIES = 40 };
    size_t good = 0;
    for (size_t round = 0; round < QUERIES; round++) {
        struct point point = random_point(rng, 0);
        query.vector = &point, query.count = NEAREST, query.effort = EFFORT,
        query.most_effort = NODES;
        hnsw_matches matches = hnsw_search(model->graph, &query);
        CHECK(matches.count == NEAREST);
        for (size_t i = 0; i < NEAREST; i++) {
            struct hnsw_match match = matches.items[i];
            CHECK(match.distance == distance_between(&point, &model->points[match.node]));
            CHECK(i == 0 || match.distance >= matches.items[i - 1].distance);
            CHECK(!query.accepts || is_twentieth(match.node, NULL));
            size_t nearer = 0;
            for (uint32_t node = 0; node < model->count; node += query.accepts ? 20 : 1)
                nearer += distance_between(&point, &model->points[node]) < match.distance;
            good += nearer < NEAREST;
        }
        VECTOR_FREE(&matches);
    }
    return (double)good / QUERIES / NEAREST;
}

static void check_searches(const struct model *model, struct rng *rng) {
    check_sound(model);
    CHECK(recall(model, rng, (struct hnsw_query){.is_exact = true}) == 1);
    CHECK(recall(model, rng, (struct hnsw_query){0}) > 0.93);
    CHECK(recall(model, rng, (struct hnsw_query){.accepts = is_twentieth}) > 0.9);
}

static void churn(uint64_t kinds) {
    static struct model model, twin;
    struct rng rng = seeded_rng();
    model = (struct model){hnsw_create(space, M)};
    while (model.count < NODES) add(&model, &rng, kinds);
    kinds ? check_sound(&model) : check_searches(&model, &rng);

    twin = model;
    twin.graph = hnsw_twin(model.graph);
    for (size_t i = 0; i < NODES / 2; i++) {
        remove_one(&model, &rng);
        add(&model, &rng, kinds);
        uint32_t node = (uint32_t)rng_below(&rng, NODES);
        model.points[node] = random_point(&rng, kinds);
        hnsw_move(model.graph, node, &model.points[node], EFFORT);
    }
    kinds ? check_sound(&model) : check_searches(&model, &rng);
    check_sound(&twin);
    hnsw_destroy(twin.graph);

    struct hnsw *original = model.graph;
    model.graph = hnsw_copy(original);
    hnsw_destroy(original);
    for (uint32_t i = 0; i < NODES; i++) hnsw_compact(&model.graph, i);
    while (model.count > NODES / 4) remove_one(&model, &rng);
    kinds ? check_sound(&model) : check_searches(&model, &rng);
    while (model.count) {
        remove_one(&model, &rng);
        if (model.count < 20) check_sound(&model);
    }
    CHECK(hnsw_memory(model.graph) == memory_size(model.graph));
    hnsw_destroy(model.graph);
    hnsw_free_scratch();
}

static void test_it_finds_neighbours_as_nodes_come_and_go(void **state) { churn(0); }
static void test_copies_of_a_few_vectors_stay_connected(void **state) { churn(3); }

/* As in very many dimensions, the neighbours of a node are no nearer to each other than any. */
static void measure_by_chance(const struct space *unused, const void *one,
                              const void *const *others, size_t count, float *distances) {
    for (size_t i = 0; i < count; i++) {
        struct rng mixer = rng_create(*(const uint64_t *)one ^ *(const uint64_t *)others[i]);
        distances[i] = (float)rng_below(&mixer, 1 << 20);
    }
}

static void test_links_do_not_pile_up_as_nodes_come_and_go(void **state) {
    struct hnsw *graph = hnsw_create((struct space){1, sizeof(uint64_t), measure_by_chance}, M);
    struct rng rng = seeded_rng();
    for (size_t i = 0; i < 4 * (size_t)NODES; i++) {
        if (i >= NODES) hnsw_remove(graph, (uint32_t)rng_below(&rng, NODES));
        hnsw_add(graph, &(uint64_t){rng_next(&rng)}, rng_next(&rng), M);
    }
    size_t links = 0;
    for (uint32_t node = 0; node < NODES; node++) links += hnsw_links(graph, node, 0).count;
    CHECK(links <= 2 * (size_t)M * NODES);
    check_connected(graph, 0);
    hnsw_destroy(graph);
    hnsw_free_scratch();
}

static bool loads(const uint32_t *first_links, size_t count, unsigned second_level) {
    struct hnsw *graph = hnsw_create(space, M);
    hnsw_load_vector(graph, &(struct point){0}, 1);
    hnsw_load_vector(graph, &(struct point){0}, second_level);
    hnsw_load_links(graph, 0, 1, (struct hnsw_links){first_links, count});
    hnsw_load_links(graph, 1, second_level, (struct hnsw_links){(uint32_t[]){0}, 1});
    bool is_loaded = hnsw_load_end(graph, 0);
    hnsw_destroy(graph);
    return is_loaded;
}

static void test_loading_refuses_links_that_are_not_mutual(void **state) {
    CHECK(loads((uint32_t[]){1}, 1, 1));
    CHECK(!loads((uint32_t[]){1}, 0, 1) && !loads((uint32_t[]){1}, 1, 0));
    CHECK(!loads((uint32_t[]){1, 1}, 2, 1) && !loads((uint32_t[]){1, 0}, 2, 1));
}

RUN_TESTS(TEST(test_it_finds_neighbours_as_nodes_come_and_go),
          TEST(test_copies_of_a_few_vectors_stay_connected),
          TEST(test_links_do_not_pile_up_as_nodes_come_and_go),
          TEST(test_loading_refuses_links_that_are_not_mutual))
