#include "extensions/cms/cms_type.h"
#include "sketch_checks.h"

enum { ROOM = 1 << 24, MOST_CELLS = 4200, BATCH = 40, NAME_SIZE = 12 };

/* The same sketch with no tricks. */
struct model {
    struct grid_shape shape;
    uint64_t counters[MOST_CELLS], total;
};

static uint64_t model_add(struct model *model, struct slice item, uint64_t increment) {
    uint64_t least = CMS_SATURATED, width = model->shape.width;
    for (uint32_t row = 0; row < model->shape.depth; row++) {
        uint64_t *counter = &model->counters[row * width + murmur_32(item, row) % width];
        *counter = MIN(*counter + increment, CMS_SATURATED);
        least = MIN(least, *counter);
    }
    model->total += increment;
    return least;
}

static struct cms created(struct grid_shape shape) {
    struct cms cms = {0};
    CHECK(cms_create(&cms, shape, ROOM));
    return cms;
}

static uint32_t add(struct cms *cms, struct slice item, int64_t increment) {
    struct grid_walk walk;
    grid_walk_start(&walk, cms_grid(cms), &item, 1, 1);
    return cms_add(cms, grid_walk_next(&walk), increment);
}

static void run_model(struct grid_shape shape, int batches, struct rng *rng) {
    static struct model model;
    model = (struct model){shape};
    struct cms cms = created(shape);
    struct ordeal ordeal = ordeal_start(cms_type.id, &cms);
    for (int batch = 0; batch < batches; batch++) {
        char names[BATCH + NAME_SIZE];
        for (size_t i = 0; i < sizeof names; i++) names[i] = (char)(rng_below(rng, 3) * 127);
        struct slice items[BATCH];
        size_t count = 1 + rng_below(rng, BATCH);
        for (size_t i = 0; i < count; i++)
            items[i] = (struct slice){names + i, rng_below(rng, NAME_SIZE)};

        struct grid_walk walk;
        grid_walk_start(&walk, cms_grid(&cms), items, count, 1);
        for (size_t i = 0; i < count; i++) {
            const uint32_t *cells = grid_walk_next(&walk);
            int64_t increment = (int64_t)rng_below(rng, rng_below(rng, 200) ? 100 : 1L << 33);
            CHECK(cms_estimate(&cms, cells) == model_add(&model, items[i], 0));
            CHECK(cms_add(&cms, cells, increment) == model_add(&model, items[i], increment));
            cms_add(ordeal_replica(&ordeal), cells, increment);
        }
        CHECK(cms_total(&cms) == (int64_t)model.total);
        if (batch % 4 == 0) ordeal_step(&ordeal, rng);
    }
    ordeal_end(&ordeal);
}

static void test_it_counts_as_the_plain_sketch_does(void **state) {
    struct rng rng = seeded_rng();
    const struct grid_shape shapes[] = {{1, 1}, {600, 7}, {512, 8}, {37, 9}, {5, 70}};
    for (size_t i = 0; i < COUNT_OF(shapes); i++) run_model(shapes[i], 100, &rng);
    run_model((struct grid_shape){1, GRID_MAX_DEPTH}, 2, &rng);
}

static void test_a_merge_is_whole_or_nothing(void **state) {
    struct cms a = created((struct grid_shape){300, 3}), b = created((struct grid_shape){300, 3});
    for (int i = 0; i < 200; i++) add(&a, INT_SLICE(i), i), add(&b, INT_SLICE(i), i);
    add(&b, S("extra"), 1);
    struct buffer before = payload_of(cms_type.id, (union value){a.body});
    CHECK(!cms_merge(&a, (struct cms_term[]){{a, 1}, {b, -1}}, 2));
    CHECK(!cms_merge(&a, (struct cms_term[]){{a, INT64_MAX}, {a, INT64_MAX}, {a, INT64_MAX}}, 3));
    CHECK(!cms_merge(&a, (struct cms_term[]){{b, 1 << 25}}, 1));
    CHECK(cms_merge(&a, (struct cms_term[]){{b, INT64_MAX}, {a, 1}, {b, -INT64_MAX}}, 3));
    check_payload(cms_type.id, (union value){a.body}, buffer_slice(&before));

    CHECK(cms_merge(&a, (struct cms_term[]){{a, -2}, {b, 3}, {a, -1}}, 3));
    CHECK(cms_total(&a) == 3 && add(&a, S("extra"), 0) == 3 && add(&a, S("150"), 0) == 0);
    add(&a, S("extra"), INT64_MAX);
    CHECK(add(&a, S("extra"), INT64_MAX) == CMS_SATURATED && cms_total(&a) == INT64_MAX);
    buffer_free(&before);
    cms_free(&a);
    cms_free(&b);
}

static void test_impossible_shapes_are_refused(void **state) {
    const struct grid_shape shapes[] = {
        {0, 1}, {1, 0}, {1, GRID_MAX_DEPTH + 1}, {1UL << 32, 1}, {1UL << 62, 4}};
    struct cms cms = {0};
    for (size_t i = 0; i < COUNT_OF(shapes); i++) CHECK(!cms_create(&cms, shapes[i], SIZE_MAX));
    CHECK(!cms_create(&cms, (struct grid_shape){ROOM / 4 + 1, 1}, ROOM) && !cms.body);
}

static void add_one(void *cms) { add(cms, S("item"), 1); }

static void test_a_twin_shares_the_counters(void **state) {
    struct cms cms = created((struct grid_shape){1 << 16, 4});
    CHECK(cost_of_twin(&cms_ops, &cms, add_one) < 1 << 15);
}

RUN_TESTS(TEST(test_it_counts_as_the_plain_sketch_does), TEST(test_a_merge_is_whole_or_nothing),
          TEST(test_impossible_shapes_are_refused), TEST(test_a_twin_shares_the_counters))
