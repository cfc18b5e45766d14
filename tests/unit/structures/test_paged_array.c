#include "base/macros.h"
#include "check.h"
#include "structures/paged_array.h"

enum { MOST = 40000 };

struct block {
    struct refcount refcount;
    uint64_t value;
};

struct model {
    struct paged_array array;
    uint64_t values[MOST];
    uint32_t count;
};

static uint64_t value_at(const struct paged_array *array, uint32_t index) {
    if (array->holds_blocks) return ((struct block *)paged_array_block(array, index))->value;
    return *(const uint64_t *)paged_array_at(array, index);
}

static void check_equal(const struct model *model) {
    CHECK(model->array.count == model->count);
    for (uint32_t i = 0; i < model->count; i++)
        CHECK(value_at(&model->array, i) == model->values[i]);
}

static void change(struct model *model, struct rng *rng, bool grows) {
    static uint64_t record[1200];
    struct paged_array *array = &model->array;
    uint64_t value = record[0] = rng_next(rng), choice = rng_below(rng, 10);
    uint32_t index = (uint32_t)rng_below(rng, model->count);
    if (!model->count || choice < (grows ? 7U : 1U)) {
        struct block *block = array->holds_blocks ? NEW(struct block, .value = value) : NULL;
        paged_array_push(array, block ? (void *)&block : record);
        model->values[model->count++] = value;
    } else if (choice < 8) {
        paged_array_remove(array, index);
        model->values[index] = model->values[--model->count];
    } else {
        if (array->holds_blocks)
            paged_array_set_block(array, index, NEW(struct block, .value = value));
        else
            *(uint64_t *)paged_array_edit(array, index) = value;
        model->values[index] = value;
        paged_array_compact(array, index);
    }
}

/* It grows past one chapter, and shrinks to nothing. */
static void run(struct paged_array empty, struct rng *rng) {
    static struct model model, twin;
    model = twin = (struct model){empty};
    uint32_t most = MIN(empty.per_page * (PAGES_PER_CHAPTER + 20), MOST);
    for (bool grows = true; grows || model.count; grows &= model.count < most) {
        change(&model, rng, grows);
        if (rng_below(rng, model.count / 2 + 5)) continue;
        check_equal(&model);
        check_equal(&twin);
        CHECK(paged_array_memory(&model.array) >= (size_t)model.count * empty.record_size);
        paged_array_clear(&twin.array);
        twin.count = model.count;
        memcpy(twin.values, model.values, model.count * sizeof *model.values);
        twin.array = paged_array_twin(&model.array);
    }
    check_equal(&twin);
    paged_array_clear(&twin.array);
}

static void test_against_a_model(void **state) {
    struct rng rng = seeded_rng();
    run(paged_array_of_records(136), &rng);
    run(paged_array_of_records(9600), &rng);
    run(paged_array_of_blocks(), &rng);
}

static void test_a_twin_outlives_its_array_and_is_exempt(void **state) {
    static struct model model;
    struct rng rng = seeded_rng();
    model.array = paged_array_of_blocks();
    while (model.count < 5000) change(&model, &rng, true);
    size_t used = memory_used();
    stranded_twin_begins();
    struct paged_array original = model.array;
    model.array = paged_array_twin(&original);
    paged_array_clear(&original);
    check_equal(&model);
    CHECK((size_t)memory_exempted() > used * 9 / 10);
    stranded_twin_ending();
    paged_array_clear(&model.array);
    stranded_twin_ended();
    CHECK(memory_exempted() == 0);
}

RUN_TESTS(TEST(test_against_a_model), TEST(test_a_twin_outlives_its_array_and_is_exempt))
