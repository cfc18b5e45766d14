#include "check.h"
#include "extensions/vectorset/vset.h"
#include "text/number.h"

enum { NAMES = 1500, DIMENSIONS = 3 };

static const struct embedding_form form = {QUANT_NONE, DIMENSIONS};

/* Names are numbers of four digits, so their order is the model's. */
struct model {
    struct vset set;
    struct element {
        bool exists;
        uint64_t attributes; /* Or 0 for none. */
        float stored[DIMENSIONS + 1];
    } elements[NAMES];
};

#define NAME(index) UINT_SLICE(1000 + (index))

static size_t index_of(struct slice name) {
    uint64_t number;
    CHECK(number_parse_uint(name, &number) && number - 1000 < NAMES);
    return number - 1000;
}

/* All that a twin can show. */
static void check_elements(const struct model *model) {
    size_t count = 0, with_attributes = 0;
    for (size_t i = 0; i < NAMES; i++) count += model->elements[i].exists;
    CHECK(vset_count(&model->set) == count);
    for (uint32_t i = 0; i < count; i++) {
        const struct element *element = &model->elements[index_of(vset_name(&model->set, i))];
        struct slice attributes = vset_attributes(&model->set, i);
        const float *stored = hnsw_vector(vset_graph(&model->set), i);
        CHECK(element->exists && stored[0] == element->stored[0]);
        CHECK(element->attributes ? slice_equal(attributes, UINT_SLICE(element->attributes))
                                  : !attributes.data);
        with_attributes += element->attributes != 0;
    }
    CHECK(!count || vset_facts(&model->set).with_attributes == with_attributes);
    CHECK(!count || hnsw_is_valid(vset_graph(&model->set)));
}

static void check_order(const struct model *model, size_t first) {
    struct name_walk walk = vset_seek(&model->set, NAME(first));
    struct slice name;
    for (size_t i = first; i < NAMES; i++)
        if (model->elements[i].exists)
            CHECK(vset_next(&model->set, &walk, &name) && index_of(name) == i);
    CHECK(!vset_next(&model->set, &walk, &name));
}

static void change(struct model *model, struct rng *rng, size_t index, bool removes) {
    struct element *element = &model->elements[index];
    uint32_t found = 0;
    CHECK(vset_find(&model->set, NAME(index), &found) == element->exists);
    if (removes) {
        if (element->exists) vset_remove(&model->set, found);
        element->exists = false;
        return;
    }
    float values[DIMENSIONS];
    for (size_t i = 0; i < DIMENSIONS; i++) values[i] = (float)rng_below(rng, 1000) - 500;
    embedding_encode(form, values, element->stored);
    element->attributes = rng_below(rng, 2) * (rng_next(rng) >> rng_below(rng, 60));
    struct slice digits = UINT_SLICE(element->attributes);
    struct slice attributes = element->attributes ? digits : (struct slice){0};
    if (!model->set.body) vset_create(&model->set, (struct vset_shape){form, VSET_MIN_M});
    if (element->exists) {
        vset_move(&model->set, found, element->stored, 8);
        vset_set_attributes(&model->set, found, attributes);
    } else {
        vset_add(&model->set, NAME(index), attributes, element->stored, 8);
    }
    element->exists = true;
}

static void test_against_a_model(void **state) {
    static struct model model, twin;
    struct rng rng = seeded_rng();
    change(&model, &rng, 0, false);
    for (size_t round = 0; round < 8; round++) {
        twin = model;
        twin.set.body = vset_ops.twin((union value){model.set.body}).body;
        for (size_t i = 0; i < 700; i++)
            change(&model, &rng, rng_below(&rng, NAMES), rng_below(&rng, 10) < round);
        check_elements(&twin);
        vset_clear(&twin.set);

        union value value = {model.set.body};
        if (round % 2) {
            value = vset_ops.copy(value);
            vset_clear(&model.set);
        }
        for (struct value_cursor cursor = {0}; vset_ops.compact(&value, &cursor);) continue;
        model.set.body = value.body;
        hnsw_free_scratch();
        CHECK(labs((long)vset_ops.memory(value) - (long)memory_used()) < (long)memory_used() / 10);
        check_elements(&model);
        check_order(&model, 0);
        check_order(&model, rng_below(&rng, NAMES + 1));
    }
    for (size_t i = 0; i < NAMES; i++) change(&model, &rng, i, true);
    hnsw_free_scratch();
    CHECK(!model.set.body);
}

RUN_TESTS(TEST(test_against_a_model))
