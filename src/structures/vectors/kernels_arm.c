#include "structures/vectors/kernels_layout.h"

#ifdef __aarch64__
#include <arm_neon.h>

static inline int8x16_t load(const void *vector, size_t offset) {
    return vld1q_s8((const int8_t *)vector + offset);
}

static inline float32x4_t add_products(float32x4_t sums, const void *one, const void *other,
                                       size_t at) {
    return vfmaq_f32(sums, vreinterpretq_f32_s8(load(one, at * sizeof(float))),
                     vreinterpretq_f32_s8(load(other, at * sizeof(float))));
}

static void dot_floats(struct comparison c, float *products) {
    for (size_t i = 0; i < c.count; i++) {
        float32x4_t first = vdupq_n_f32(0), second = first, third = first, fourth = first;
        size_t at = 0;
        for (; at + 16 <= c.length; at += 16) {
            first = add_products(first, c.one, c.others[i], at);
            second = add_products(second, c.one, c.others[i], at + 4);
            third = add_products(third, c.one, c.others[i], at + 8);
            fourth = add_products(fourth, c.one, c.others[i], at + 12);
        }
        products[i] = vaddvq_f32(vaddq_f32(vaddq_f32(first, second), vaddq_f32(third, fourth))) +
                      dot_floats_from(c.one, c.others[i], at, c.length);
    }
}

static void dot_bytes(struct comparison c, int32_t *products) {
    for (size_t i = 0; i < c.count; i++) {
        int32x4_t sums = vdupq_n_s32(0);
        size_t at = 0;
        for (; at + 16 <= c.length; at += 16) {
            int8x16_t a = load(c.one, at), b = load(c.others[i], at);
            sums = vpadalq_s16(sums, vmlal_high_s8(vmull_s8(vget_low_s8(a), vget_low_s8(b)), a, b));
        }
        products[i] = vaddvq_s32(sums) + dot_bytes_from(c.one, c.others[i], at, c.length);
    }
}

static FOR_NEON_DOT void dot_bytes_by_instruction(struct comparison c, int32_t *products) {
    for (size_t i = 0; i < c.count; i++) {
        int32x4_t even = vdupq_n_s32(0), odd = even;
        size_t at = 0;
        for (; at + 32 <= c.length; at += 32) {
            even = vdotq_s32(even, load(c.one, at), load(c.others[i], at));
            odd = vdotq_s32(odd, load(c.one, at + 16), load(c.others[i], at + 16));
        }
        products[i] =
            vaddvq_s32(vaddq_s32(even, odd)) + dot_bytes_from(c.one, c.others[i], at, c.length);
    }
}

/* A lane counts at most 16 bits a step, and the longest vector takes 512 steps. */
static void differing_bits(struct comparison c, int32_t *counts) {
    for (size_t i = 0; i < c.count; i++) {
        uint16x8_t sums = vdupq_n_u16(0);
        size_t at = 0;
        for (; at + 2 <= c.length; at += 2) {
            int8x16_t bits = veorq_s8(load(c.one, at * 8), load(c.others[i], at * 8));
            sums = vpadalq_u8(sums, vcntq_u8(vreinterpretq_u8_s8(bits)));
        }
        counts[i] =
            (int32_t)vaddlvq_u16(sums) + differing_bits_from(c.one, c.others[i], at, c.length);
    }
}

const struct kernels kernels_neon = {dot_floats, dot_bytes, differing_bits};
const struct kernels kernels_neon_dot = {dot_floats, dot_bytes_by_instruction, differing_bits};
#endif
