#include "structures/vectors/kernels_layout.h"

static void dot_floats(struct comparison c, float *products) {
    for (size_t i = 0; i < c.count; i++)
        products[i] = dot_floats_from(c.one, c.others[i], 0, c.length);
}

static void dot_bytes(struct comparison c, int32_t *products) {
    for (size_t i = 0; i < c.count; i++)
        products[i] = dot_bytes_from(c.one, c.others[i], 0, c.length);
}

static void differing_bits(struct comparison c, int32_t *counts) {
    for (size_t i = 0; i < c.count; i++)
        counts[i] = differing_bits_from(c.one, c.others[i], 0, c.length);
}

static const struct kernels kernels_portable = {dot_floats, dot_bytes, differing_bits};

static const struct kernels *const by_level[] = {
    [CPU_PORTABLE] = &kernels_portable,
#if defined(__x86_64__)
    [CPU_AVX2] = &kernels_avx2,
    [CPU_AVX512] = &kernels_avx512,
#elif defined(__aarch64__)
    [CPU_NEON] = &kernels_neon,
    [CPU_NEON_DOT] = &kernels_neon_dot,
#endif
};

void kernel_dot_floats(struct comparison comparison, float *products) {
    by_level[cpu_level()]->dot_floats(comparison, products);
}

void kernel_dot_bytes(struct comparison comparison, int32_t *products) {
    by_level[cpu_level()]->dot_bytes(comparison, products);
}

void kernel_differing_bits(struct comparison comparison, int32_t *counts) {
    by_level[cpu_level()]->differing_bits(comparison, counts);
}
