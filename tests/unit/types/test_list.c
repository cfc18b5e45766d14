#include <sched.h>

#include "check.h"
#include "os/thread.h"
#include "set_setting.h"
#include "types/list/list.h"

enum { MODEL_LIMIT = 3000, NOISE_SIZE = 70000 };

static char noise[NOISE_SIZE + 8]; /* Every element is a piece of this, or one of `numbers`. */

/* Integers of each width, with strings that look like them, or like their stored bytes. */
static const char *const numbers[] = {"0",
                                      "7",
                                      "-1",
                                      "127",
                                      "128",
                                      "-128",
                                      "-129",
                                      "32767",
                                      "32768",
                                      "-8388609",
                                      "2147483648",
                                      "-549755813889",
                                      "140737488355328",
                                      "36028797018963968",
                                      "9223372036854775807",
                                      "-9223372036854775808",
                                      "9223372036854775808",
                                      "-0",
                                      "007",
                                      "+7",
                                      "7 ",
                                      "1.0",
                                      "-",
                                      "65",
                                      "A"};

static struct slice model[MODEL_LIMIT];
static size_t model_length;

static const union value *value_of(const struct list *list) { return (const union value *)list; }
static size_t memory_of(const struct list *list) { return list_ops.memory(*value_of(list)); }
static size_t blocks_of(const struct list *list) { return list_ops.blocks(*value_of(list)); }

static bool spells(struct element element, struct slice text) {
    char digits[INT_TEXT_LIMIT];
    return slice_equal(datum_text(element_datum(element), digits), text);
}

static struct slice random_element(struct rng *rng) {
    static const size_t rare_sizes[] = {245, 246, 254, 255, 256, 1000, 5000, NOISE_SIZE};
    if (rng_below(rng, 3) == 0) return slice_of(numbers[rng_below(rng, COUNT_OF(numbers))]);
    size_t size = rng_below(rng, 40) ? rng_below(rng, 5) * 4
                                     : rare_sizes[rng_below(rng, COUNT_OF(rare_sizes))];
    return (struct slice){noise + rng_below(rng, 8), size};
}

static void model_insert(size_t index, struct slice element) {
    memmove(model + index + 1, model + index, (model_length++ - index) * sizeof *model);
    model[index] = element;
}

static void model_remove(size_t index, size_t count) {
    model_length -= count;
    memmove(model + index, model + index + count, (model_length - index) * sizeof *model);
}

static size_t index_from(enum end origin, size_t distance) {
    return origin == FRONT ? distance : model_length - 1 - distance;
}

static size_t model_remove_equal(enum end origin, struct slice element, size_t most) {
    size_t removed = 0;
    for (size_t kept = 0; kept < model_length && removed < most;) {
        bool matches = slice_equal(model[index_from(origin, kept)], element);
        if (matches) model_remove(index_from(origin, kept), 1);
        removed += matches;
        kept += !matches;
    }
    return removed;
}

static void check_walk(const struct list *list, enum end origin, size_t skipped) {
    CHECK(list_is_valid(list));
    struct list_walk walk = list_walk(list, origin, skipped);
    for (size_t i = skipped; i < model_length; i++)
        CHECK(slice_equal(list_next(&walk), model[index_from(origin, i)]));
}

static void grow(struct list *list, struct rng *rng, enum end end) {
    struct slice element = random_element(rng);
    size_t index = end == FRONT ? 0 : model_length;
    if (rng_below(rng, 3) == 0) {
        index = rng_below(rng, model_length + 1);
        list_insert(list, index, element);
    } else {
        list_push(list, end, element);
    }
    model_insert(index, element);
}

static void shrink(struct list *list, struct rng *rng, enum end end) {
    size_t count = rng_below(rng, 2000) ? 1 : rng_below(rng, model_length + 1);
    if (rng_below(rng, 4) == 0) {
        struct slice element = random_element(rng);
        size_t most = rng_below(rng, 200) ? count : SIZE_MAX;
        size_t expected = model_remove_equal(end, element, most);
        CHECK(list_remove_equal(list, end, element, most) == expected);
    } else {
        list_drop(list, end, count);
        model_remove(end == FRONT ? 0 : model_length - count, count);
    }
}

static void rearrange(struct list *list, struct rng *rng, enum end end) {
    size_t index = rng_below(rng, model_length);
    CHECK(spells(list_get(list, index), model[index]));
    model[index] = random_element(rng);
    list_set(list, index, model[index]);

    struct slice outer = model[index_from(end, 0)];
    CHECK(spells(list_peek(list, end), outer));
    list_rotate(list, end);
    model_remove(index_from(end, 0), 1);
    model_insert(end == FRONT ? model_length : 0, outer);
}

static void replace_with_copy(struct list *list) {
    union value old = *value_of(list);
    for (unsigned step = 0; list_ops.prefetch(old, (struct slice){0}, step);) CHECK(++step < 4);
    *list = list_ops.copy(old).list;
    list_ops.free(old);
}

static void compact(struct list *list) {
    struct value_cursor cursor = {0};
    while (list_ops.compact((union value *)list, &cursor)) continue;
}

/* Changes a list and the model alike, and shows the list to `observe` whenever it has elements. */
static void run_model(void (*observe)(struct list *list, struct rng *rng)) {
    enum { PHASE_STEPS = 4000, PHASES = 24 };
    static const int64_t limits[] = {-2, -1, 4, 0, -5, 1, 128, 2};
    struct rng rng = seeded_rng();
    /* The first part repeats, so that some chunks compress and some do not. */
    for (size_t i = 0; i < sizeof noise; i++) noise[i] = (char)(i < 2000 ? i % 9 : rng_next(&rng));
    struct list list = {0};
    for (int step = 0; step < PHASE_STEPS * PHASES; step++) {
        int phase = step / PHASE_STEPS; /* Grow, hover and shrink under each limit. */
        set_setting(list_settings, "list-max-listpack-size",
                    limits[(phase + 1) / 3 % COUNT_OF(limits)]);
        if (rng_below(&rng, 1500) == 0)
            set_setting(list_settings, "list-compress-depth", (int64_t)rng_below(&rng, 4));
        enum end end = rng_below(&rng, 2) ? FRONT : BACK;
        bool growing = (int)rng_below(&rng, 100) < 80 - phase % 3 * 33;
        if (model_length == 0 || (growing && model_length < MODEL_LIMIT))
            grow(&list, &rng, end);
        else
            shrink(&list, &rng, end);
        if (model_length > 0 && step % 4 == 0) rearrange(&list, &rng, end);
        if (model_length > 0 && step % 100 == 0) compact(&list);
        if (model_length > 0) observe(&list, &rng);
        CHECK(list_length(&list) == model_length && !list.body == !model_length);
        if (step % 50 == 0) check_walk(&list, end, rng_below(&rng, model_length / 2 + 1));
    }
    list_drop(&list, FRONT, model_length);
    model_length = 0;
    set_setting(list_settings, "list-compress-depth", 0);
}

static void copy_sometimes(struct list *list, struct rng *rng) {
    if (rng_below(rng, 1000) == 0) replace_with_copy(list);
}

static void test_matches_model(void **state) { run_model(copy_sometimes); }

/* Twins */

struct moment {
    struct list twin;
    struct slice *elements;
    size_t length;
};

/* Either side of a pair may be the one that goes on changing. */
static struct moment *moment_take(struct list *list, struct rng *rng) {
    struct list original = *list, twin = list_ops.twin(*value_of(list)).list;
    bool swaps = rng_below(rng, 2);
    *list = swaps ? twin : original;
    return NEW(struct moment, swaps ? original : twin,
               memory_copy(model, model_length * sizeof *model), model_length);
}

/* Uses REQUIRE, because CHECK works only on the main thread. */
static void moment_check_and_free(struct moment *moment) {
    if (!moment) return;
    REQUIRE(list_is_valid(&moment->twin) && list_length(&moment->twin) == moment->length);
    struct list_walk walk = list_walk(&moment->twin, FRONT, 0);
    for (size_t i = 0; i < moment->length; i++)
        REQUIRE(slice_equal(list_next(&walk), moment->elements[i]));
    list_ops.free(*value_of(&moment->twin));
    memory_free(moment->elements);
    memory_free(moment);
}

static struct moment *kept_moments[4];

static void keep_twins(struct list *list, struct rng *rng) {
    if (rng_below(rng, 20)) return;
    struct moment **kept = &kept_moments[rng_below(rng, COUNT_OF(kept_moments))];
    moment_check_and_free(*kept);
    *kept = moment_take(list, rng);
}

static void test_twins_keep_the_contents_of_their_moment(void **state) {
    run_model(keep_twins);
    for (size_t i = 0; i < COUNT_OF(kept_moments); i++) moment_check_and_free(kept_moments[i]);
}

static struct moment *_Atomic sent_moment;
static atomic_bool has_sent_all;

static void receive_twins(void *context) {
    for (bool is_last = false; !is_last; sched_yield()) {
        is_last = has_sent_all;
        moment_check_and_free(atomic_exchange(&sent_moment, NULL));
    }
}

static void send_twins(struct list *list, struct rng *rng) {
    if (rng_below(rng, 20) == 0)
        moment_check_and_free(atomic_exchange(&sent_moment, moment_take(list, rng)));
}

static void test_another_thread_reads_and_frees_twins(void **state) {
    pthread_t reader = thread_start("reader", receive_twins, NULL);
    run_model(send_twins);
    has_sent_all = true;
    pthread_join(reader, NULL);
}

static void test_a_huge_shared_element_is_never_copied(void **state) {
    enum { HUGE_SIZE = 4 << 20, LITTLE = 1000 };
    char *bytes = memory_alloc_zeroed(HUGE_SIZE);
    struct slice huge = {bytes, HUGE_SIZE};
    struct list list = {0};
    set_setting(list_settings, "list-max-listpack-size", -2);
    list_push(&list, FRONT, huge);
    size_t before = memory_used();
    struct list twin = list_ops.twin(*value_of(&list)).list;
    list_push(&list, FRONT, S("before"));
    list_push(&list, BACK, S("after"));
    list_insert(&list, 1, S("between"));
    CHECK(list_remove_equal(&list, BACK, S("after"), SIZE_MAX) == 1);
    compact(&list);
    CHECK(memory_used() < before + LITTLE);
    CHECK(list_remove_equal(&list, FRONT, huge, 1) == 1);
    list_ops.free(*value_of(&list));
    CHECK(spells(list_peek(&twin, FRONT), huge));
    list_ops.free(*value_of(&twin));
    memory_free(bytes);
}

static void test_a_list_may_have_any_number_of_twins(void **state) {
    static union value twins[UINT16_MAX + 10];
    list_push(&twins[0].list, BACK, S("element"));
    for (size_t i = 1; i < COUNT_OF(twins); i++) twins[i] = list_ops.twin(twins[0]);
    for (size_t i = 0; i < COUNT_OF(twins); i++) {
        CHECK(spells(list_peek(&twins[i].list, FRONT), S("element")));
        list_ops.free(twins[i]);
    }
}

/* Compression */

static void check_only_the_middle_is_compressed(const struct list *list, size_t depth) {
    struct list_walk walk = list_walk(list, FRONT, 0);
    size_t count = blocks_of(list) - 1;
    for (size_t i = 0; i < count; i++)
        CHECK(chain_link_is_compressed(&walk.link[i]) == (i >= depth && i + depth < count));
}

static void test_compression_follows_the_depth_through_every_change(void **state) {
    static const char zeros[300];
    struct rng rng = seeded_rng();
    set_setting(list_settings, "list-max-listpack-size", 4);
    for (size_t depth = 1; depth <= 5; depth += 2) {
        struct list list = {0};
        set_setting(list_settings, "list-compress-depth", (int64_t)depth);
        for (int step = 0; step < 10000; step++) {
            struct slice text = {zeros, 200 + rng_below(&rng, 10)};
            enum end end = rng_below(&rng, 2) ? FRONT : BACK;
            size_t length = list_length(&list), index = rng_below(&rng, MAX(length, 1));
            switch (rng_below(&rng, length > 0 ? 60 : 1)) {
            case 1: list_drop(&list, end, index / 2); break;
            case 2: list_remove_equal(&list, end, text, index); break;
            case 3 ... 9: list_set(&list, index, text); break;
            case 10 ... 19: list_rotate(&list, end); break;
            case 20 ... 39: list_insert(&list, index, text); break;
            default: list_push(&list, end, text);
            }
            if (list.body) check_only_the_middle_is_compressed(&list, depth);
        }
        list_drop(&list, FRONT, list_length(&list));
    }
    set_setting(list_settings, "list-compress-depth", 0);
}

/* Costs */

static struct list filled(enum end end, size_t length, size_t marked_every) {
    struct list list = {0};
    set_setting(list_settings, "list-max-listpack-size", -2);
    for (size_t i = 0; i < length; i++)
        list_push(&list, end, i % marked_every ? S("0123456789abcdef") : S("a marked element"));
    return list;
}

static void test_elements_cost_about_one_byte_more_than_their_size(void **state) {
    enum { LENGTH = 200000 };
    for (enum end end = FRONT; end <= BACK; end++) {
        size_t before = memory_used();
        struct list list = filled(end, LENGTH, 1);
        size_t used = memory_used() - before;
        CHECK(used < LENGTH * 173 / 10);
        CHECK(memory_of(&list) > used * 9 / 10 && memory_of(&list) < used * 11 / 10);
        list_drop(&list, end, LENGTH - 3);
        CHECK(blocks_of(&list) == 1 && memory_of(&list) <= 80);
        list_drop(&list, end, 3);
    }
}

static void test_an_integer_takes_the_fewest_bytes_that_hold_it(void **state) {
    for (unsigned bits = 2; bits <= 64; bits++) {
        int64_t highest = (int64_t)((UINT64_C(1) << (bits - 1)) - 1);
        for (int64_t sign = 0; sign >= -1; sign--) {
            struct slice text = INT_SLICE(highest ^ sign);
            struct datum datum = element_datum(ELEMENT_OF(text));
            CHECK(datum.is_integer && datum.bytes.size == (bits + 7) / 8);
            CHECK(datum_integer(datum) == (highest ^ sign));
        }
    }
}

static void test_sparse_chunks_merge(void **state) {
    struct list list = filled(BACK, 100000, 50);
    CHECK(list_remove_equal(&list, BACK, S("0123456789abcdef"), SIZE_MAX) == 98000);
    CHECK(blocks_of(&list) <= 8 && memory_of(&list) < 2000 * 22);
    for (size_t i = 0; i < 2000; i++) list_insert(&list, 1000, S("a marked element"));
    CHECK(blocks_of(&list) <= 20 && list_is_valid(&list));
    list_drop(&list, FRONT, 4000);
}

static void test_a_queue_seldom_moves_its_elements(void **state) {
    enum { STEPS = 20000 };
    for (size_t length = 100; length < 1200; length += 19) {
        struct list list = filled(BACK, length, 1);
        size_t moves = 0;
        for (int step = 0; step < STEPS; step++) {
            const char *front = list_peek(&list, FRONT).data;
            list_push(&list, FRONT, S("0123456789abcdef"));
            list_drop(&list, BACK, 1);
            moves += list_get(&list, 1).data != front;
        }
        CHECK(moves * MIN(length, 480) < STEPS * 40UL); /* Elements moved for each step. */
        list_drop(&list, FRONT, length);
    }
}

static void test_the_largest_chunks_hold_the_smallest_elements(void **state) {
    enum { LENGTH = 3 * CHUNK_MAX_LIMIT };
    set_setting(list_settings, "list-max-listpack-size", -5);
    for (enum end end = FRONT; end <= BACK; end++) {
        struct list list = {0};
        for (size_t i = 0; i < LENGTH; i++) list_push(&list, end, S(""));
        CHECK(list_is_valid(&list) && blocks_of(&list) <= 5);
        CHECK(list_remove_equal(&list, end, S(""), SIZE_MAX) == LENGTH && !list.body);
    }
}

RUN_TESTS(TEST(test_the_largest_chunks_hold_the_smallest_elements), TEST(test_matches_model),
          TEST(test_twins_keep_the_contents_of_their_moment),
          TEST(test_another_thread_reads_and_frees_twins),
          TEST(test_a_huge_shared_element_is_never_copied),
          TEST(test_a_list_may_have_any_number_of_twins),
          TEST(test_elements_cost_about_one_byte_more_than_their_size),
          TEST(test_an_integer_takes_the_fewest_bytes_that_hold_it),
          TEST(test_compression_follows_the_depth_through_every_change),
          TEST(test_sparse_chunks_merge), TEST(test_a_queue_seldom_moves_its_elements))
