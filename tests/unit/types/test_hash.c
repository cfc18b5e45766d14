#include "base/macros.h"
#include "check.h"
#include "numerals.h"
#include "set_setting.h"
#include "types/hash/hash.h"

enum { FIELDS = 1500, LONGEST = 300 };

/* A field's name is a numeral, or its id, padded. Its value is a numeral, or one byte, repeated. */
static struct model {
    bool present;
    char fill;
    size_t size, numeral;
    int64_t deadline_ms;
    unsigned visits;
} model[FIELDS];

static struct slice name_of(size_t id) {
    static char text[LONGEST];
    if (id % 2 && id / 2 < NUMERALS) return numeral(id / 2);
    int width = id % 100 == 99 ? 120 + (int)id / 100 : 1;
    return (struct slice){text, (size_t)snprintf(text, sizeof text, "%-*zu.", width, id)};
}

static struct slice value_of(const struct model *field) {
    static char text[LONGEST];
    if (field->numeral < NUMERALS) return numeral(field->numeral);
    return (struct slice){memset(text, field->fill, field->size), field->size};
}

static size_t id_of(struct slice name) {
    if (name.data[name.size - 1] != '.') return numeral_index(name) * 2 + 1;
    size_t id = 0;
    for (size_t i = 0; name.data[i] >= '0'; i++) id = id * 10 + (size_t)(name.data[i] - '0');
    return id;
}

static struct model *model_of(const struct field *field) {
    size_t id = id_of(field->name);
    CHECK(id < FIELDS && model[id].present && slice_equal(field->name, name_of(id)));
    CHECK(slice_equal(field->value, value_of(&model[id])));
    CHECK(field->deadline_ms == model[id].deadline_ms);
    return &model[id];
}

static void count_visit(const struct field *field, void *context) { model_of(field)->visits++; }

static void check_whole(const struct hash *hash) {
    struct field field;
    for (struct hash_walk walk = {0}; hash_next(hash, &walk, &field);) count_visit(&field, NULL);
    uint64_t cursor = 0;
    do cursor = hash_scan(hash, cursor, count_visit, NULL);
    while (cursor);

    size_t count = 0;
    int64_t next_ms = hash_next_deadline(hash);
    for (struct model *expected = model; expected < model + FIELDS; expected++) {
        CHECK(expected->visits == 2U * expected->present);
        CHECK(!expected->deadline_ms || (next_ms && next_ms <= expected->deadline_ms));
        expected->visits = 0;
        count += expected->present;
    }
    CHECK(hash_count(hash) == count && (count > 0) == (hash->body != NULL));
}

static void forget(const struct field *field, void *now_ms) {
    CHECK(field->deadline_ms && field->deadline_ms < *(int64_t *)now_ms);
    *model_of(field) = (struct model){0};
}

static void expire_all(struct hash *hash, int64_t now_ms) {
    uint32_t cursor = 0;
    do cursor = hash_expire(hash, cursor, now_ms, forget, &now_ms);
    while (cursor);
    for (size_t id = 0; id < FIELDS; id++)
        CHECK(!model[id].deadline_ms || model[id].deadline_ms >= now_ms);
}

static void change(struct hash *hash, size_t id, int64_t deadline_ms, struct rng *rng) {
    struct model *expected = &model[id];
    uint64_t choice = rng_below(rng, 4);
    if (choice == 0) {
        CHECK(hash_remove(hash, name_of(id)) == expected->present);
        *expected = (struct model){0};
    } else if (choice == 1 && expected->present) {
        hash_set_deadline(hash, name_of(id), expected->deadline_ms = deadline_ms);
    } else {
        expected->fill = (char)rng_next(rng);
        expected->size = rng_below(rng, rng_below(rng, 20) ? 20 : LONGEST);
        expected->numeral = rng_below(rng, (size_t)NUMERALS * 2);
        if (choice != 2) expected->deadline_ms = deadline_ms;
        CHECK(hash_set(hash, name_of(id), value_of(expected),
                       choice == 2 ? KEEP_DEADLINE : deadline_ms) != expected->present);
        expected->present = true;
    }
    char digits[INT_TEXT_LIMIT];
    struct field field = hash_get(hash, name_of(id), digits);
    CHECK(hash_contains(hash, name_of(id)) == expected->present);
    CHECK(hash_deadline(hash, name_of(id)) == expected->deadline_ms);
    CHECK(field.value.data ? model_of(&field) == expected : !expected->present);
}

static void run(struct rng *rng, size_t fields, bool timed) {
    union value value = {0};
    memset(model, 0, sizeof model);
    for (int64_t now_ms = 1; now_ms < 4000; now_ms++) {
        bool gets_deadline = timed && now_ms > 20 && rng_below(rng, 2);
        int64_t deadline_ms = gets_deadline ? now_ms + (int64_t)rng_below(rng, 2000) : NO_DEADLINE;
        change(&value.hash, rng_below(rng, fields), deadline_ms, rng);
        if (now_ms % 200 || !value.body) continue;

        struct field_digits digits;
        struct field any = hash_random(&value.hash, rng, &digits);
        model_of(&any);
        union value copy = hash_ops.copy(value);
        check_whole(&copy.hash);
        hash_ops.free(copy);
        expire_all(&value.hash, now_ms);
        check_whole(&value.hash);
    }
    hash_clear(&value.hash);
}

static void test_matches_model(void **state) {
    struct rng rng = seeded_rng();
    static const int64_t limits[][2] = {{0, 0}, {8, LONGEST}, {512, 64}, {FIELDS, LONGEST}};
    static const size_t sizes[] = {2, 30, FIELDS};
    for (size_t i = 0; i < COUNT_OF(limits); i++) {
        set_setting(hash_settings, "hash-max-listpack-entries", limits[i][0]);
        set_setting(hash_settings, "hash-max-listpack-value", limits[i][1]);
        for (size_t j = 0; j < COUNT_OF(sizes) * 2; j++) run(&rng, sizes[j / 2], j % 2);
    }
}

static void test_expiry_goes_in_bounded_steps(void **state) {
    for (int64_t limit = 0; limit <= FIELDS; limit += FIELDS) {
        struct hash hash = {0};
        set_setting(hash_settings, "hash-max-listpack-entries", limit);
        set_setting(hash_settings, "hash-max-listpack-value", LONGEST);
        for (size_t id = 0; id < FIELDS; id++) {
            model[id] = (struct model){.present = true, .numeral = NUMERALS, .deadline_ms = 5};
            hash_set(&hash, name_of(id), S(""), 5);
        }
        uint32_t cursor = 0;
        do {
            size_t before = hash_count(&hash);
            cursor = hash_expire(&hash, cursor, 6, forget, &(int64_t){6});
            CHECK(before - hash_count(&hash) <= 512);
        } while (cursor);
        CHECK(!hash.body);
    }
}

static void check_increment(struct slice text, int64_t step, size_t packed_limit) {
    struct hash hash = {0};
    int64_t old, expected, sum;
    CHECK(hash_increment(&hash, S("new"), step, &sum) == INCREMENT_DONE && sum == step);
    hash_set(&hash, S("old"), text, 5);
    enum increment result = hash_increment(&hash, S("old"), step, &sum);
    char digits[INT_TEXT_LIMIT];
    struct field field = hash_get(&hash, S("old"), digits);
    if (!number_parse_int(text, &old))
        CHECK(result == INCREMENT_NOT_INTEGER && slice_equal(field.value, text));
    else if (__builtin_add_overflow(old, step, &expected))
        CHECK(result == INCREMENT_OVERFLOW && slice_equal(field.value, text));
    else
        CHECK(result == INCREMENT_DONE && sum == expected &&
              slice_equal(field.value, INT_SLICE(sum)));
    CHECK(field.deadline_ms == 5);
    CHECK(!hash_is_small(&hash) || field.value.size <= packed_limit);
    CHECK(slice_equal(hash_get(&hash, S("new"), digits).value, INT_SLICE(step)));
    hash_clear(&hash);
}

static void test_increments_cross_every_width(void **state) {
    static const int64_t sizes[] = {0, 3, 64}, steps[] = {1, -1, INT64_MAX, INT64_MIN};
    set_setting(hash_settings, "hash-max-listpack-entries", FIELDS);
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        set_setting(hash_settings, "hash-max-listpack-value", sizes[i]);
        for (size_t j = 0; j < NUMERALS; j++)
            for (size_t k = 0; k < COUNT_OF(steps); k++)
                check_increment(numeral(j), steps[k], (size_t)sizes[i]);
    }
}

RUN_TESTS(TEST(test_matches_model), TEST(test_increments_cross_every_width),
          TEST(test_expiry_goes_in_bounded_steps))
