#include "structures/vectors/kernels_layout.h"

#ifdef __x86_64__
#include <immintrin.h>

/* AVX2 */

static FOR_AVX2 inline __m256i load_256(const void *vector, size_t offset) {
    return _mm256_loadu_si256((const void *)((const char *)vector + offset));
}

static FOR_AVX2 inline __m256 add_products_256(__m256 sums, const void *one, const void *other,
                                               size_t at) {
    return _mm256_fmadd_ps(_mm256_castsi256_ps(load_256(one, at * sizeof(float))),
                           _mm256_castsi256_ps(load_256(other, at * sizeof(float))), sums);
}

static FOR_AVX2 void dot_floats_avx2(struct comparison c, float *products) {
    for (size_t i = 0; i < c.count; i++) {
        __m256 even = _mm256_setzero_ps(), odd = even;
        size_t at = 0;
        for (; at + 16 <= c.length; at += 16) {
            even = add_products_256(even, c.one, c.others[i], at);
            odd = add_products_256(odd, c.one, c.others[i], at + 8);
        }
        __m256 all = _mm256_add_ps(even, odd);
        __m128 sums = _mm_add_ps(_mm256_castps256_ps128(all), _mm256_extractf128_ps(all, 1));
        sums = _mm_add_ps(sums, _mm_movehl_ps(sums, sums));
        products[i] = _mm_cvtss_f32(_mm_add_ss(sums, _mm_movehdup_ps(sums))) +
                      dot_floats_from(c.one, c.others[i], at, c.length);
    }
}

/* The instruction multiplies unsigned bytes by signed ones, so one side's signs go to the other. */
static FOR_AVX2 inline __m256i add_byte_products(__m256i sums, __m256i a, __m256i b) {
    __m256i pairs = _mm256_maddubs_epi16(_mm256_abs_epi8(a), _mm256_sign_epi8(b, a));
    return _mm256_add_epi32(sums, _mm256_madd_epi16(pairs, _mm256_set1_epi16(1)));
}

/* The last load overlaps the one before, and a mask clears the bytes that are in both. */
static FOR_AVX2 void dot_bytes_avx2(struct comparison c, int32_t *products) {
    if (c.length < 32) {
        for (size_t i = 0; i < c.count; i++)
            products[i] = dot_bytes_from(c.one, c.others[i], 0, c.length);
        return;
    }
    static const int64_t zeros_then_ones[] = {0, 0, 0, 0, -1, -1, -1, -1};
    size_t whole = (c.length - 1) / 32 * 32, last = c.length - 32;
    __m256i end =
        _mm256_and_si256(load_256(c.one, last), load_256(zeros_then_ones, c.length - whole));
    for (size_t i = 0; i < c.count; i++) {
        __m256i all = add_byte_products(_mm256_setzero_si256(), end, load_256(c.others[i], last));
        for (size_t at = 0; at < whole; at += 32)
            all = add_byte_products(all, load_256(c.one, at), load_256(c.others[i], at));
        __m128i sums = _mm_add_epi32(_mm256_castsi256_si128(all), _mm256_extracti128_si256(all, 1));
        sums = _mm_add_epi32(sums, _mm_unpackhi_epi64(sums, sums));
        products[i] = _mm_cvtsi128_si32(sums) + _mm_extract_epi32(sums, 1);
    }
}

static FOR_AVX2 void differing_bits_avx2(struct comparison c, int32_t *counts) {
    for (size_t i = 0; i < c.count; i++)
        counts[i] = differing_bits_from(c.one, c.others[i], 0, c.length);
}

const struct kernels kernels_avx2 = {dot_floats_avx2, dot_bytes_avx2, differing_bits_avx2};

/* AVX-512. A vector ends with one masked load of up to 64 bytes. */

struct ending {
    size_t offset;
    __mmask64 mask;
};

static inline struct ending ending_of(size_t bytes) {
    size_t offset = (bytes - 1) / 64 * 64;
    return (struct ending){offset, UINT64_MAX >> (64 - (bytes - offset))};
}

static FOR_AVX512 inline __m512i load_512(const void *vector, size_t offset) {
    return _mm512_loadu_si512((const char *)vector + offset);
}

static FOR_AVX512 inline __m512i load_end(const void *vector, struct ending end) {
    return _mm512_maskz_loadu_epi8(end.mask, (const char *)vector + end.offset);
}

static FOR_AVX512 inline __m512 add_products_512(__m512 sums, __m512i a, __m512i b) {
    return _mm512_fmadd_ps(_mm512_castsi512_ps(a), _mm512_castsi512_ps(b), sums);
}

static FOR_AVX512 void dot_floats_avx512(struct comparison c, float *products) {
    struct ending end = ending_of(c.length * sizeof(float));
    for (size_t i = 0; i < c.count; i++) {
        const void *other = c.others[i];
        __m512 even = _mm512_setzero_ps();
        __m512 odd = add_products_512(even, load_end(c.one, end), load_end(other, end));
        size_t at = 0;
        for (; at + 128 <= end.offset; at += 128) {
            even = add_products_512(even, load_512(c.one, at), load_512(other, at));
            odd = add_products_512(odd, load_512(c.one, at + 64), load_512(other, at + 64));
        }
        if (at < end.offset)
            even = add_products_512(even, load_512(c.one, at), load_512(other, at));
        products[i] = _mm512_reduce_add_ps(_mm512_add_ps(even, odd));
    }
}

/* The instruction multiplies unsigned bytes by signed ones. So each of the other vector's bytes is
 * raised by 128, and the sums start below zero by what that adds. */
static FOR_AVX512 inline __m512i add_raised(__m512i sums, __m512i one, __m512i other) {
    return _mm512_dpbusd_epi32(sums, _mm512_xor_si512(other, _mm512_set1_epi8(INT8_MIN)), one);
}

static FOR_AVX512 void dot_bytes_avx512(struct comparison c, int32_t *products) {
    struct ending end = ending_of(c.length);
    const __m512i zero = _mm512_setzero_si512();
    __m512i excess = add_raised(zero, load_end(c.one, end), zero);
    for (size_t at = 0; at < end.offset; at += 64)
        excess = add_raised(excess, load_512(c.one, at), zero);
    for (size_t i = 0; i < c.count; i++) {
        const void *other = c.others[i];
        __m512i even = _mm512_sub_epi32(zero, excess);
        __m512i odd = add_raised(zero, load_end(c.one, end), load_end(other, end));
        size_t at = 0;
        for (; at + 128 <= end.offset; at += 128) {
            even = add_raised(even, load_512(c.one, at), load_512(other, at));
            odd = add_raised(odd, load_512(c.one, at + 64), load_512(other, at + 64));
        }
        if (at < end.offset) even = add_raised(even, load_512(c.one, at), load_512(other, at));
        products[i] = _mm512_reduce_add_epi32(_mm512_add_epi32(even, odd));
    }
}

static FOR_AVX512 inline __m512i add_differing(__m512i sums, __m512i a, __m512i b) {
    return _mm512_add_epi64(sums, _mm512_popcnt_epi64(_mm512_xor_si512(a, b)));
}

static FOR_AVX512 void differing_bits_avx512(struct comparison c, int32_t *counts) {
    struct ending end = ending_of(c.length * sizeof(uint64_t));
    for (size_t i = 0; i < c.count; i++) {
        const void *other = c.others[i];
        __m512i sums =
            add_differing(_mm512_setzero_si512(), load_end(c.one, end), load_end(other, end));
        for (size_t at = 0; at < end.offset; at += 64)
            sums = add_differing(sums, load_512(c.one, at), load_512(other, at));
        counts[i] = (int32_t)_mm512_reduce_add_epi64(sums);
    }
}

const struct kernels kernels_avx512 = {dot_floats_avx512, dot_bytes_avx512, differing_bits_avx512};
#endif
