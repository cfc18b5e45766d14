/* Every vector path is compared with a model that looks at one bit at a time. */
#include "base/cpu.h"
#include "base/macros.h"
#include "check.h"
#include "structures/bitmap.h"

enum { MAX_SOURCES = 4 };

static bool model_bit(struct slice bitmap, uint64_t offset) {
    return offset / 8 < bitmap.size && bitmap.data[offset / 8] & 0x80 >> offset % 8;
}

/* In a block of its exact size, so that a sanitizer sees any overrun. */
static struct slice random_bitmap(struct rng *rng, bool in_runs) {
    size_t size = rng_below(rng, rng_below(rng, 4) ? 300 : 9000);
    char *bytes = malloc(MAX(size, 1));
    char filler = rng_below(rng, 2) ? 0 : (char)-1;
    for (size_t i = 0; i < size; i++)
        bytes[i] = (char)(in_runs && rng_below(rng, 200) ? filler : (char)rng_next(rng));
    return (struct slice){bytes, size};
}

static void test_fields_change_only_their_bits(void **state) {
    struct rng rng = seeded_rng();
    char bytes[16] = {0}, old[16];
    struct slice bitmap = {bytes, sizeof bytes};
    for (int step = 0; step < 5000; step++) {
        unsigned width = 1 + rng_below(&rng, 64);
        uint64_t offset = rng_below(&rng, 129 - width), end = offset + width;
        uint64_t value = rng_next(&rng);
        memcpy(old, bytes, sizeof bytes);
        bitmap_set(bytes, offset, width, value);
        for (uint64_t at = 0; at < 128; at++) {
            bool kept = model_bit((struct slice){old, sizeof old}, at);
            CHECK(model_bit(bitmap, at) ==
                  (at >= offset && at < end ? value >> (end - 1 - at) & 1 : kept));
        }
        CHECK(bitmap_get(bitmap, offset, width) == value << (64 - width) >> (64 - width));
    }
    CHECK(bitmap_get(S("\xff"), 4, 8) == 0xf0);
}

static void test_counting_and_finding_match_model(void **state) {
    struct rng rng = seeded_rng();
    for (int step = 0; step < 1000; step++) {
        struct slice bitmap = random_bitmap(&rng, step % 2);
        uint64_t a = rng_below(&rng, bitmap.size * 8 + 1), b = rng_below(&rng, bitmap.size * 8 + 1);
        struct bit_range range = {MIN(a, b), step % 3 ? MAX(a, b) : bitmap.size * 8};
        uint64_t ones = 0, first[2] = {range.end, range.end};
        for (uint64_t at = range.end; at-- > range.first;) {
            ones += model_bit(bitmap, at);
            first[model_bit(bitmap, at)] = at;
        }
        for (enum cpu_level level = CPU_PORTABLE; level <= CPU_AVX512; level++) {
            cpu_limit(level);
            CHECK(bitmap_count(bitmap, range) == ones);
            CHECK(bitmap_find(bitmap, range, false) == first[0]);
            CHECK(bitmap_find(bitmap, range, true) == first[1]);
        }
        free((char *)bitmap.data);
    }
}

static bool model_combine(enum bitmap_op op, const struct slice *sources, size_t count,
                          uint64_t at) {
    size_t first = model_bit(sources[0], at), ones = 0;
    for (size_t i = 0; i < count; i++) ones += model_bit(sources[i], at);
    const bool results[] = {
        [BITMAP_AND] = ones == count,    [BITMAP_OR] = ones > 0,
        [BITMAP_XOR] = ones % 2,         [BITMAP_NOT] = !first,
        [BITMAP_ONE] = ones == 1,        [BITMAP_DIFF] = first && ones == 1,
        [BITMAP_DIFF1] = !first && ones, [BITMAP_ANDOR] = first && ones > 1,
    };
    return results[op];
}

static void test_combining_matches_model(void **state) {
    struct rng rng = seeded_rng();
    for (int step = 0; step < 600; step++) {
        enum bitmap_op op = step % 8;
        size_t count = op == BITMAP_NOT ? 1 : 1 + rng_below(&rng, MAX_SOURCES), size = 1;
        if (op >= BITMAP_DIFF) count = MAX(count, 2);
        struct slice sources[MAX_SOURCES] = {0}, passed[MAX_SOURCES];
        for (size_t i = 0; i < count; i++) {
            passed[i] = sources[i] = random_bitmap(&rng, false);
            size = MAX(size, sources[i].size);
        }
        char *out = malloc(size);
        size_t shared = rng_below(&rng, 2 * count); /* Half the time, a source is the output. */
        if (shared < count)
            passed[shared].data = memcpy(out, sources[shared].data, sources[shared].size);

        cpu_limit(step % 3);
        bitmap_combine(op, out, size, passed, count);
        for (uint64_t at = 0; at < size * 8; at++)
            CHECK(model_bit((struct slice){out, size}, at) ==
                  model_combine(op, sources, count, at));
        for (size_t i = 0; i < count; i++) free((char *)sources[i].data);
        free(out);
    }
}

RUN_TESTS(TEST(test_fields_change_only_their_bits), TEST(test_counting_and_finding_match_model),
          TEST(test_combining_matches_model))
