#include <math.h>

#include "base/little_endian.h"
#include "base/murmur.h"
#include "extensions/bloom/bloom_chunks.h"
#include "extensions/bloom/bloom_type.h"
#include "sketch_checks.h"

enum { ROOM = 1 << 24 };

static struct bloom_probes probes_of(const struct bloom *bloom, struct slice item) {
    struct bloom_probes probes;
    bloom_hash(bloom, &item, 1, &probes);
    return probes;
}

static enum bloom_result add(struct bloom *bloom, struct slice item, size_t max_size) {
    return bloom_add(bloom, probes_of(bloom, item), max_size);
}

static bool contains(const struct bloom *bloom, struct slice item) {
    return bloom_contains(bloom, probes_of(bloom, item));
}

static struct bloom filled(struct bloom_plan plan, uint64_t first, uint64_t count) {
    struct bloom bloom;
    CHECK(bloom_create(&bloom, plan, ROOM) == BLOOM_OK);
    for (uint64_t i = 0; i < count; i++)
        CHECK(add(&bloom, UINT_SLICE(first + i), ROOM) <= BLOOM_PRESENT);
    return bloom;
}

static uint64_t count_found(const struct bloom *bloom, uint64_t first, uint64_t count) {
    uint64_t found = 0;
    for (uint64_t i = 0; i < count; i++) found += contains(bloom, UINT_SLICE(first + i));
    return found;
}

/* SMHasher's check: hash each prefix of 0, 1, 2... with its own seed, and then all the hashes. */
static void test_hashes_give_their_published_check_values(void **state) {
    char key[256], wide[256 * 8], narrow[256 * 4];
    for (size_t i = 0; i < 256; i++) {
        key[i] = (char)i;
        little_endian_store(wide + 8 * i, 8, murmur_64((struct slice){key, i}, 256 - i));
        little_endian_store(narrow + 4 * i, 4, murmur_32((struct slice){key, i}, 256 - i));
    }
    CHECK((uint32_t)murmur_64((struct slice){wide, sizeof wide}, 0) == 0x1f0d3804);
    CHECK(murmur_32((struct slice){narrow, sizeof narrow}, 0) == 0x27864c1e);
}

static void test_remainders_are_exact(void **state) {
    struct rng rng = seeded_rng();
    for (int step = 0; step < 100000; step++) {
        uint64_t value = rng_next(&rng) >> step % 64 ?: 1;
        uint64_t number = step % 3 ? rng_next(&rng) : UINT64_MAX - step % 5;
        CHECK(divisor_remainder(divisor_of(value), number) == number % value);
    }
}

/* Redis refuses a layer whose hashes do not follow from its bits per item. */
static void test_powers_of_two_get_the_hashes_of_each_sizing(void **state) {
    for (int exponent = 1; exponent <= 1074; exponent++) {
        double rate = ldexp(1, -exponent), exact = -log(rate) / (M_LN2 * M_LN2);
        struct bloom_density new = bloom_density_for(SIZING_OF_REDIS, rate);
        struct bloom_density old = bloom_density_for(SIZING_OF_FORMAT_1, rate);
        CHECK(new.hash_count == (uint64_t)exponent + 1);
        CHECK((double)old.hash_count == ceil(M_LN2 * exact));
        CHECK((double)old.hash_count == ceil(0.693147180559945 * old.bits_per_item));
        CHECK(bloom_mended_bits_per_item(rate, exact) == old.bits_per_item);
        CHECK(bloom_mended_bits_per_item(rate, new.bits_per_item) == new.bits_per_item);
        CHECK(bloom_sizing_of(rate, old.bits_per_item) == SIZING_OF_FORMAT_1);
        CHECK(bloom_sizing_of(rate, new.bits_per_item) == SIZING_OF_REDIS);
    }
}

static void test_twins_and_reloads_keep_up(void **state) {
    struct rng rng = seeded_rng();
    struct bloom bloom = filled((struct bloom_plan){0.0625, 20, 2, SIZING_OF_FORMAT_1}, 0, 0);
    struct ordeal ordeal = ordeal_start(bloom_type.id, &bloom);
    for (uint64_t i = 0; i < 10000; i++) {
        enum bloom_result result = add(&bloom, UINT_SLICE(i), ROOM);
        CHECK(add(ordeal_replica(&ordeal), UINT_SLICE(i), ROOM) == result);
        if (rng_below(&rng, 100) == 0) ordeal_step(&ordeal, &rng);
    }
    CHECK(count_found(&bloom, 0, 10000) == 10000);
    ordeal_end(&ordeal);
}

/* THOROUGH=1 measures the rates more closely. */
static void test_false_positives_keep_to_the_rate(void **state) {
    struct rng rng = seeded_rng();
    const uint64_t scale = getenv("THOROUGH") ? 20 : 1, capacity = 10000 * scale;
    const struct {
        uint64_t growth, items;
    } loads[] = {{0, capacity}, {2, capacity}, {2, 7 * capacity}};
    for (uint64_t one_in = 10; one_in <= 1000; one_in *= 10) {
        for (size_t i = 0; i < COUNT_OF(loads); i++) {
            uint64_t first = rng_next(&rng) / 2, items = loads[i].items;
            uint64_t expected = scale * MAX(1000, 100000 / one_in);
            struct bloom_plan plan = {1 / (double)one_in, capacity, loads[i].growth};
            struct bloom bloom = filled(plan, first, items);
            CHECK(count_found(&bloom, first, items) == items);
            double ratio =
                (double)count_found(&bloom, first + items, expected * one_in) / (double)expected;
            print_message("%g, growth %d, %d layers: %.3f of the rate\n", plan.error_rate,
                          (int)plan.growth, (int)bloom_header(&bloom).layer_count, ratio);
            CHECK(ratio < 1.1);
            bloom_free(&bloom);
        }
    }
}

static void test_limits_leave_the_filter_whole(void **state) {
    struct bloom bloom;
    CHECK(bloom_create(&bloom, (struct bloom_plan){1e-300, 1 << 30, 2}, ROOM) == BLOOM_TOO_LARGE);
    CHECK(bloom_create(&bloom, (struct bloom_plan){5e-324, 1, 2}, ROOM) == BLOOM_TOO_LARGE);
    CHECK(!bloom.body);

    const struct bloom_plan plans[] = {{1e-9, 5, 0}, {1e-9, 5, BLOOM_MAX_GROWTH}, {1e-9, 1, 1}};
    for (size_t i = 0; i < COUNT_OF(plans); i++) {
        bloom = filled(plans[i], 0, 0);
        uint64_t count = 0;
        enum bloom_result result;
        while ((result = add(&bloom, UINT_SLICE(count), 200000)) <= BLOOM_PRESENT) count++;
        CHECK(result == (plans[i].growth ? BLOOM_TOO_LARGE : BLOOM_FULL));
        CHECK(bloom_header(&bloom).items == bloom_capacity(&bloom));
        CHECK(count_found(&bloom, 0, count) == count);
        bloom_free(&bloom);
    }
}

static void test_chunks_and_copies_keep_every_item(void **state) {
    struct bloom bloom = filled((struct bloom_plan){0.001, 50, 2}, 0, 1000), loaded = {0};
    struct buffer description = {0};
    bloom_describe(&bloom, &description);
    CHECK(!bloom_from_description(&loaded, buffer_slice(&description), 100));
    CHECK(bloom_from_description(&loaded, buffer_slice(&description), ROOM));
    int64_t cursor = DESCRIPTION_CURSOR;
    for (struct slice chunk; (chunk = bloom_chunk_after(&bloom, cursor)).size;) {
        cursor += (int64_t)chunk.size;
        CHECK(bloom_put_chunk(&loaded, cursor + 1, chunk) == CHUNK_TOO_LONG);
        CHECK(bloom_put_chunk(&loaded, cursor, chunk) == CHUNK_FITS);
    }
    struct bloom copy = {bloom_ops.copy((union value){loaded.body}).body};
    bloom_free(&loaded);
    CHECK(count_found(&copy, 0, 1000) == 1000);
    CHECK(count_found(&copy, 1000, 20000) == count_found(&bloom, 1000, 20000));
    bloom_free(&copy);
    bloom_free(&bloom);
    buffer_free(&description);
}

static void test_a_damaged_description_is_refused_or_usable(void **state) {
    struct rng rng = seeded_rng();
    struct bloom bloom = filled((struct bloom_plan){0.01, 4, 2}, 0, 11);
    int refused = 0;
    for (int step = 0; step < 5000; step++) {
        struct buffer bytes = {0};
        bloom_describe(&bloom, &bytes);
        for (int i = 0; i <= step % 3; i++)
            bytes.data[rng_below(&rng, bytes.size)] = (char)(rng_next(&rng) >> (56 + step % 8));
        struct bloom loaded = {0};
        refused += !bloom_from_description(&loaded, buffer_slice(&bytes), ROOM);
        for (int i = 0; loaded.body && i < 20; i++)
            if (add(&loaded, INT_SLICE(i), 10000) == BLOOM_OK)
                CHECK(contains(&loaded, INT_SLICE(i)));
        bloom_free(&loaded);
        buffer_free(&bytes);
    }
    CHECK(refused > 1000 && refused < 5000);
    bloom_free(&bloom);
}

RUN_TESTS(TEST(test_hashes_give_their_published_check_values), TEST(test_remainders_are_exact),
          TEST(test_powers_of_two_get_the_hashes_of_each_sizing),
          TEST(test_twins_and_reloads_keep_up), TEST(test_false_positives_keep_to_the_rate),
          TEST(test_limits_leave_the_filter_whole), TEST(test_chunks_and_copies_keep_every_item),
          TEST(test_a_damaged_description_is_refused_or_usable))
