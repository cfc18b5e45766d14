#include <math.h>

#include "base/cpu.h"
#include "check.h"
#include "set_setting.h"
#include "text/number.h"
#include "types/string/hll.h"
#include "types/string/string.h"

static struct hll_registers registers_of(const struct string *sketch) {
    struct hll_registers registers = {0};
    CHECK(hll_merge_into(&registers, string_slice(sketch)));
    return registers;
}

static bool hold_the_same(const struct string *a, const struct string *b) {
    struct hll_registers of_a = registers_of(a), of_b = registers_of(b);
    return memcmp(of_a.ranks, of_b.ranks, HLL_REGISTERS) == 0;
}

static void test_vector_paths_match_the_portable_one(void **state) {
    struct rng rng = seeded_rng();
    char *packed = malloc(HLL_PACKED_SIZE);
    for (unsigned limit = 1; limit <= 64; limit++) {
        struct hll_registers a, b;
        for (size_t i = 0; i < HLL_REGISTERS; i++) {
            a.ranks[i] = rng_below(&rng, limit);
            b.ranks[i] = rng_below(&rng, limit);
        }
        hll_registers_pack(&b, packed);
        cpu_limit(CPU_PORTABLE);
        int64_t estimate = hll_registers_estimate(&a);
        for (enum cpu_level level = CPU_PORTABLE; level <= CPU_AVX512; level++) {
            cpu_limit(level);
            struct hll_registers merged = a;
            CHECK(hll_registers_estimate(&merged) == estimate);
            hll_registers_merge(&merged, packed);
            for (size_t i = 0; i < HLL_REGISTERS; i++)
                CHECK(merged.ranks[i] == MAX(a.ranks[i], b.ranks[i]));
        }
    }
    free(packed);
}

static void test_sparse_matches_dense(void **state) {
    struct rng rng = seeded_rng();
    set_setting(hyperloglog_settings, "hll-sparse-max-bytes", 20000);
    struct string sparse = hll_create(), dense = hll_create(), assigned = hll_create();
    CHECK(hll_make_dense(&dense) == HLL_CHANGED);
    for (int step = 0; step < 12000; step++) {
        struct slice item = UINT_SLICE(rng_below(&rng, 30000));
        CHECK(hll_add(&sparse, item) == hll_add(&dense, item));
        if (step % 500) continue;
        struct hll_registers registers = registers_of(&dense);
        hll_assign(&assigned, &registers, false);
        CHECK(hold_the_same(&sparse, &dense) && hold_the_same(&assigned, &dense));
    }
    CHECK(!hll_is_dense(string_slice(&sparse)) && !hll_is_dense(string_slice(&assigned)));
    set_setting(hyperloglog_settings, "hll-sparse-max-bytes", 3000);
    string_free(&sparse);
    string_free(&dense);
    string_free(&assigned);
}

static void test_ranks_too_high_for_runs_make_it_dense(void **state) {
    struct string sketch = hll_create();
    hll_assign(&sketch, &(struct hll_registers){.ranks[HLL_REGISTERS - 1] = 33}, false);
    CHECK(hll_is_dense(string_slice(&sketch)));
    CHECK(registers_of(&sketch).ranks[HLL_REGISTERS - 1] == 33);
    string_free(&sketch);
}

static void test_damage_is_reported_or_harmless(void **state) {
    struct rng rng = seeded_rng();
    int reported = 0;
    for (int step = 0; step < 1000; step++) {
        struct string sketch = hll_create();
        for (uint64_t i = rng_below(&rng, 60); i > 0; i--)
            hll_add(&sketch, UINT_SLICE(rng_next(&rng)));
        size_t size = string_slice(&sketch).size;
        string_bytes(&sketch)[rng_below(&rng, size)] = (char)rng_next(&rng);
        CHECK(string_resize(&sketch, size - 3 + rng_below(&rng, 6)));
        if (hll_is_sketch(string_slice(&sketch))) {
            bool sound = hll_merge_into(&(struct hll_registers){0}, string_slice(&sketch));
            for (int i = 0; i < 50; i++)
                CHECK(hll_add(&sketch, UINT_SLICE(rng_next(&rng))) != HLL_DAMAGED || !sound);
            CHECK((hll_make_dense(&sketch) == HLL_CHANGED) == sound);
            reported += !sound;
        }
        string_free(&sketch);
    }
    CHECK(reported > 500);
}

/* The standard error is 1.04 / sqrt(registers), or 0.81%. THOROUGH=1 measures it more closely. */
static void test_error_is_as_theory_says(void **state) {
    struct rng rng = seeded_rng();
    const int runs = getenv("THOROUGH") ? 30 : 10, decades = getenv("THOROUGH") ? 8 : 6;
    double squares[8] = {0}, worst[8] = {0};
    for (int run = 0; run < runs; run++) {
        struct string sketch = hll_create();
        uint64_t first = rng_next(&rng) / 2, count = 0;
        for (int decade = 0; decade < decades; decade++) {
            uint64_t goal = MAX(count * 10, 1);
            while (count < goal) hll_add(&sketch, UINT_SLICE(first + count++));
            struct hll_registers registers = registers_of(&sketch);
            double error = fabs((double)hll_registers_estimate(&registers) / (double)count - 1);
            squares[decade] += error * error;
            worst[decade] = fmax(worst[decade], error);
        }
        string_free(&sketch);
    }
    for (int decade = 0; decade < decades; decade++) {
        double rms = sqrt(squares[decade] / runs);
        print_message("1e%d items: RMS %.2f%%, worst %.2f%%\n", decade, 100 * rms,
                      100 * worst[decade]);
        /* With ten items, one collision is an error of 10%. */
        CHECK(decade == 1 ? worst[decade] < 0.11 : rms < 0.015 && worst[decade] < 0.04);
    }
}

RUN_TESTS(TEST(test_vector_paths_match_the_portable_one), TEST(test_sparse_matches_dense),
          TEST(test_ranks_too_high_for_runs_make_it_dense),
          TEST(test_damage_is_reported_or_harmless), TEST(test_error_is_as_theory_says))
