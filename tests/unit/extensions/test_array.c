#include <math.h>

#include "check.h"
#include "extensions/array/numeral.h"
#include "extensions/array/ring.h"

/* The model has a seed for each of its slots, from which the slot's text is made. */
enum { SLOTS = 3000, UNSET = 0, LONGEST = 6000 };

struct model {
    uint64_t stride; /* Between the indexes of two slots. */
    uint32_t seeds[SLOTS];
};

enum style { SMALL_INTEGERS, INTEGERS, DECIMALS, CODES, WORDS, PAGES, STYLES };

static struct slice text_of(uint32_t seed, char room[LONGEST]) {
    struct rng rng = rng_create(seed);
    int64_t number = (int64_t)rng_next(&rng) >> rng_below(&rng, 64);
    size_t size = 0;
    switch (seed % STYLES) {
    case SMALL_INTEGERS: return number_format_int(room, number % 100);
    case INTEGERS: return number_format_int(room, number);
    case DECIMALS: return number_format_double(room, (double)(number % 100000) / 100);
    case CODES: size = 7; break;
    case WORDS: size = rng_below(&rng, 300); break;
    default: size = rng_below(&rng, LONGEST);
    }
    memset(room, 'a' + (int)(seed % 26), size);
    if (size) room[size - 1] = (char)number;
    return (struct slice){room, size};
}

static void check_item(struct item item, uint32_t seed) {
    char room[LONGEST], digits[ITEM_TEXT_LIMIT];
    CHECK(seed != UNSET && slice_equal(item_text(item, digits), text_of(seed, room)));
}

static void check_walk(const struct array *array, const struct model *model, int start, int end) {
    struct array_walk walk = array_walk(array, start * model->stride, end * model->stride);
    struct array_element each;
    for (int step = start <= end ? 1 : -1, slot = start; slot != end + step; slot += step) {
        if (model->seeds[slot] == UNSET) continue;
        CHECK(array_next(&walk, &each) && each.index == slot * model->stride);
        check_item(each.item, model->seeds[slot]);
    }
    CHECK(!array_next(&walk, &each));
}

static void check_all(const struct array *array, const struct model *model) {
    uint64_t count = 0, length = 0;
    for (size_t slot = 0; slot < SLOTS; slot++)
        if (model->seeds[slot] != UNSET) count++, length = slot * model->stride + 1;
    CHECK(array_count(array) == count && array_length(array) == length);
    CHECK(count ? tree_is_valid(array_tree(array)) : !array->body);
    check_walk(array, model, 0, SLOTS - 1);
}

static void set_slot(struct array *array, struct model *model, size_t slot, uint32_t seed) {
    char room[LONGEST];
    bool is_new = array_set(array, slot * model->stride, item_of(text_of(seed, room)));
    CHECK(is_new == (model->seeds[slot] == UNSET));
    model->seeds[slot] = seed;
}

static void delete_slots(struct array *array, struct model *model, size_t first, size_t last) {
    uint64_t count = 0;
    for (size_t slot = first; slot <= last; model->seeds[slot++] = UNSET)
        count += model->seeds[slot] != UNSET;
    CHECK(array_delete(array, range_between(first * model->stride, last * model->stride)) == count);
}

/* Mostly in one style, so that leaves take each shape, and are then forced out of it. */
static void step(struct array *array, struct model *model, enum style usual, struct rng *rng) {
    size_t slot = rng_below(rng, SLOTS), reach = rng_below(rng, 20) ? 1 : rng_below(rng, 600) + 1;
    size_t last = MIN(slot + reach, SLOTS) - 1;
    uint32_t style = rng_below(rng, 40) ? usual : (uint32_t)rng_below(rng, STYLES);
    bool descends = rng_below(rng, 2);
    struct item item;
    switch (rng_below(rng, 6)) {
    case 0: delete_slots(array, model, slot, last); break;
    case 1:
        check_walk(array, model, (int)(descends ? last : slot), (int)(descends ? slot : last));
        break;
    case 2:
        CHECK(array_get(array, slot * model->stride, &item) == (model->seeds[slot] != UNSET));
        if (model->seeds[slot] != UNSET) check_item(item, model->seeds[slot]);
        CHECK(model->stride == 1 || !array_get(array, slot * model->stride + 1, &item));
        break;
    default:
        for (size_t i = 0; i <= last - slot; i++)
            set_slot(array, model, descends ? last - i : slot + i,
                     (uint32_t)(1 + rng_below(rng, 1 << 20)) * STYLES + style);
    }
}

static void test_against_a_model(void **state) {
    struct rng rng = seeded_rng();
    const uint64_t strides[] = {1, 1, 3, 1000, UINT64_C(1) << 35, ARRAY_MAX_INDEX / (SLOTS - 1)};
    for (unsigned round = 0; round < 2 * STYLES; round++) {
        struct model model = {round < STYLES ? 1 : strides[rng_below(&rng, COUNT_OF(strides))]};
        struct array array = {0};
        for (int spell = 0; spell < 4; spell++) {
            struct model before = model;
            union value value = {array.body};
            struct array other = {
                array.body ? (spell % 2 ? array_ops.twin : array_ops.copy)(value).body : NULL};
            for (int i = 0; i < 300; i++) step(&array, &model, round % STYLES, &rng);
            check_all(&other, &before);
            array_free(&other);

            value.body = array.body;
            for (struct value_cursor cursor = {0};
                 value.body && array_ops.compact(&value, &cursor);)
                continue;
            array.body = value.body;
            check_all(&array, &model);
        }
        /* Scattered deletions leave small nodes, which merge. */
        for (size_t i = 0; i < SLOTS; i++) {
            delete_slots(&array, &model, i * 7 % SLOTS, i * 7 % SLOTS);
            if (i % 500 == 0 || i > SLOTS - 9) check_all(&array, &model);
        }
    }
    CHECK(memory_exempted() == 0);
}

static struct array run_of(uint64_t count) {
    struct array array = {0};
    for (uint64_t i = 0; i < count; i++) array_set(&array, i, item_of(UINT_SLICE(i % 100)));
    return array;
}

static size_t memory_of(struct array array) { return array_ops.memory((union value){array.body}); }

static void test_a_twin_shares_all_but_the_path_of_a_change(void **state) {
    struct array array = run_of(100000);
    CHECK(array_tree(&array)->height == 2 && memory_of(array) == memory_used());
    size_t before = memory_used();
    struct array twin = {array_ops.twin((union value){array.body}).body};
    array_set(&array, 50000, item_of(S("changed")));
    CHECK(memory_used() - before < 4096);

    array_free(&array);
    CHECK((size_t)memory_exempted() >= array_tree(&twin)->bytes);
    struct item item;
    CHECK(array_get(&twin, 50000, &item) && item_equal(item, item_of(S("0"))));
    array_free(&twin);
    CHECK(memory_exempted() == 0);
}

/* Sizes on both sides of each limit take turns at each index, while a twin keeps the last ones. */
static void test_long_strings_are_owned_and_counted(void **state) {
    enum { COUNT = 60 };
    const size_t sizes[] = {0,    LEAF_LONGEST_PACKED, LEAF_LONGEST_PACKED + 1, 9000,
                            1022, LEAF_FULL_APART,     LEAF_FULL_APART + 1};
    static char letters[LEAF_FULL_APART + COUNT];
    for (size_t i = 0; i < sizeof letters; i++) letters[i] = (char)('a' + i % 23);
    struct array array = run_of(1);
    for (size_t round = 0; round <= COUNT_OF(sizes); round++) {
        struct array twin = {array_ops.twin((union value){array.body}).body};
        for (size_t i = 0; i < COUNT; i++) {
            struct item item;
            struct slice text = {letters + i, sizes[(i / 9 + round) % COUNT_OF(sizes)]};
            struct slice last = {text.data, sizes[(i / 9 + round - 1) % COUNT_OF(sizes)]};
            array_set(&array, i, item_of(text));
            CHECK(tree_is_valid(array_tree(&array)));
            CHECK(round == 0 || (array_get(&twin, i, &item) && item_equal(item, item_of(last))));
        }
        CHECK((size_t)memory_exempted() >= array_tree(&twin)->bytes);
        array_free(&twin);
        CHECK(memory_of(array) == memory_used() && memory_exempted() == 0);
    }
    array_free(&array);
}

/* Each of these would leave a leaf for every element, or a tall tree, if splits were naive. */
static void test_no_order_of_writes_wastes_memory(void **state) {
    enum { COUNT = 10000, MOST_BYTES_EACH = 6 };
    for (int order = 0; order < 4; order++) {
        struct array array = run_of(LEAF_MAX_COUNT);
        array_set(&array, ARRAY_MAX_INDEX, item_of(S("1")));
        for (uint64_t i = 0; i < COUNT; i++) {
            uint64_t middle = UINT64_C(1) << 40;
            uint64_t indexes[] = {middle - i, middle - 5 * i, i % 2 ? middle + i : middle - i,
                                  LEAF_MAX_COUNT + i * 7919 % COUNT};
            array_set(&array, indexes[order], item_of(S("1")));
        }
        CHECK(tree_is_valid(array_tree(&array)) && array_tree(&array)->height == 1);
        CHECK(memory_of(array) < (size_t)COUNT * MOST_BYTES_EACH);
        array_free(&array);
    }
}

static void test_thinning_gives_memory_back(void **state) {
    struct array array = run_of(100000);
    for (uint64_t i = 0; i < 100000; i += 200) array_delete(&array, (struct range){i + 1, i + 199});
    CHECK(array_count(&array) == 500 && memory_of(array) < 500 * 8);
    CHECK(tree_is_valid(array_tree(&array)) && array_tree(&array)->height == 1);
    array_free(&array);
}

static void test_a_resized_ring_keeps_its_newest_unbroken_elements(void **state) {
    const struct {
        uint64_t cursor, hole, size;
        const char *kept;
    } cases[] = {{2, 9, 3, "501"}, {2, 9, 9, "234501"}, {2, 4, 9, "501"}, {0, 9, 2, "45"},
                 {4, 1, 5, "23"},  {2, 1, 9, ""},       {9, 9, 4, "5012"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct array array = run_of(6);
        array_delete(&array, (struct range){cases[i].hole, cases[i].hole});
        array_seek(&array, cases[i].cursor);
        CHECK(ring_needs_resize(&array, cases[i].size) && !ring_needs_resize(&array, 6));
        struct array ring = ring_resized(&array, cases[i].size);
        size_t count = strlen(cases[i].kept);
        CHECK(array_length(&ring) == count && array_cursor(&ring) == count);
        for (size_t at = 0; at < count; at++) {
            struct item item;
            CHECK(array_get(&ring, at, &item) && item.code == cases[i].kept[at] - '0');
        }
        array_free(&ring);
        array_free(&array);
    }
}

/* The rule of numeral.h, by the C library. */
static void check_numeral(struct slice text) {
    char digits[ITEM_TEXT_LIMIT], printed[DOUBLE_TEXT_LIMIT];
    struct item item = item_of(text);
    int64_t integer;
    CHECK(slice_equal(item_text(item, digits), text));
    CHECK((item.kind == ITEM_INTEGER) == number_parse_int(text, &integer));

    union {
        double value;
        uint64_t bits;
    } rounded;
    bool is_held = number_parse_double(text, &rounded.value) && rounded.bits % 4 == 0 &&
                   slice_equal(text, numeral_of_held_double(printed, rounded.value)) &&
                   !memchr(text.data, 'e', text.size);
    double held;
    CHECK(item_is_held_double(item, &held) == is_held && (!is_held || held == rounded.value));
    long double expected, value = item_number(item);
    bool is_number = number_parse_long_double(text, &expected);
    CHECK(is_number ? value == (is_held ? rounded.value : expected) : isnan(value));
}

static void test_numbers_keep_their_text_and_their_value(void **state) {
    struct rng rng = seeded_rng();
    check_numeral(S("-9223372036854775808"));
    check_numeral(S("9223372036854775808"));
    check_numeral(S("0.0000000000000000000001"));
    check_numeral(S("0.00000000000000000000001"));
    for (int i = 0; i < 30000; i++) {
        char text[DOUBLE_TEXT_LIMIT];
        size_t size = rng_below(&rng, i % 2 ? 6 : 26);
        for (size_t at = 0; at < size; at++) text[at] = "0000123456789955.-"[rng_below(&rng, 18)];
        check_numeral((struct slice){text, size});
        double value =
            ldexp((double)(rng_next(&rng) >> (11 + i % 40)), (int)rng_below(&rng, 90) - 70);
        check_numeral(numeral_of_held_double(text, i % 3 ? value : -value));
    }
}

RUN_TESTS(TEST(test_against_a_model), TEST(test_a_twin_shares_all_but_the_path_of_a_change),
          TEST(test_long_strings_are_owned_and_counted),
          TEST(test_no_order_of_writes_wastes_memory), TEST(test_thinning_gives_memory_back),
          TEST(test_a_resized_ring_keeps_its_newest_unbroken_elements),
          TEST(test_numbers_keep_their_text_and_their_value))
