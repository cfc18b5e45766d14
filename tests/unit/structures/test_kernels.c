#include "base/cpu.h"
#include "check.h"
#include "structures/vectors/kernels.h"

enum { OTHERS = 3 };

/* Each vector starts at an odd address and ends with its block, so a stray read is caught. */
struct vectors {
    char *blocks[1 + OTHERS];
    const void *others[OTHERS];
};

static struct comparison make(struct vectors *vectors, size_t length, size_t size) {
    for (size_t i = 0; i <= OTHERS; i++) vectors->blocks[i] = memory_alloc(1 + length * size);
    for (size_t i = 0; i < OTHERS; i++) vectors->others[i] = vectors->blocks[i + 1] + 1;
    return (struct comparison){vectors->blocks[0] + 1, vectors->others, OTHERS, length};
}

static void release(struct vectors *vectors) {
    for (size_t i = 0; i <= OTHERS; i++) memory_free(vectors->blocks[i]);
}

static void check_bytes(struct rng *rng, size_t length) {
    struct vectors vectors;
    struct comparison comparison = make(&vectors, length, 1);
    int64_t expected[1 + OTHERS] = {0};
    for (size_t at = 1; at <= length; at++)
        for (size_t i = 0; i <= OTHERS; i++) {
            int extreme = i % 2 ? -127 : 127;
            int value = length == KERNEL_MAX_DIMENSIONS ? extreme : (int)rng_below(rng, 255) - 127;
            vectors.blocks[i][at] = (char)value;
            expected[i] += (int64_t)value * (int8_t)vectors.blocks[0][at];
        }
    int32_t products[OTHERS];
    kernel_dot_bytes(comparison, products);
    for (size_t i = 0; i < OTHERS; i++) CHECK(products[i] == expected[i + 1]);
    release(&vectors);
}

static void check_floats(struct rng *rng, size_t length) {
    struct vectors vectors;
    struct comparison comparison = make(&vectors, length, sizeof(float));
    float expected[1 + OTHERS] = {0}, values[1 + OTHERS], products[OTHERS];
    for (size_t at = 0; at < length; at++)
        for (size_t i = 0; i <= OTHERS; i++) {
            values[i] = (float)rng_below(rng, 17) / 4 - 2; /* No sum of these is rounded. */
            memcpy(vectors.blocks[i] + 1 + at * sizeof(float), &values[i], sizeof(float));
            expected[i] += values[i] * values[0];
        }
    kernel_dot_floats(comparison, products);
    for (size_t i = 0; i < OTHERS; i++) CHECK(products[i] == expected[i + 1]);
    release(&vectors);
}

static void check_bits(struct rng *rng, size_t words) {
    struct vectors vectors;
    struct comparison comparison = make(&vectors, words, sizeof(uint64_t));
    int32_t expected[1 + OTHERS] = {0}, counts[OTHERS];
    for (size_t at = 1; at <= words * sizeof(uint64_t); at++)
        for (size_t i = 0; i <= OTHERS; i++) {
            vectors.blocks[i][at] =
                (char)(i == 1 ? ~vectors.blocks[0][at] : (int)rng_below(rng, 256));
            expected[i] +=
                __builtin_popcount((uint8_t)(vectors.blocks[i][at] ^ vectors.blocks[0][at]));
        }
    kernel_differing_bits(comparison, counts);
    for (size_t i = 0; i < OTHERS; i++) CHECK(counts[i] == expected[i + 1]);
    release(&vectors);
}

static void test_each_level_at_each_length(void **state) {
    struct rng rng = seeded_rng();
    for (enum cpu_level level = CPU_PORTABLE; level <= CPU_AVX512; level++) {
        cpu_limit(level);
        print_message("level %d\n", cpu_level());
        for (size_t length = 1; length <= 270; length++)
            check_bytes(&rng, length), check_floats(&rng, length),
                check_bits(&rng, length % 40 + 1);
        check_bytes(&rng, KERNEL_MAX_DIMENSIONS);
        check_floats(&rng, KERNEL_MAX_DIMENSIONS);
        check_bits(&rng, KERNEL_MAX_DIMENSIONS / 64);
    }
}

RUN_TESTS(TEST(test_each_level_at_each_length))
