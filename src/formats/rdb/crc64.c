/* A checksum is a polynomial over GF(2) whose top bit stands for x^0 and lowest for x^63. */
#include "formats/rdb/crc64.h"

#include "base/little_endian.h"

#if defined(__x86_64__)
#include <immintrin.h>
#endif

#define POLYNOMIAL UINT64_C(0x95ac9329ac4bc9b5)
#define X_TO_THE(power) (UINT64_C(1) << (63 - (power)))

enum { LANE = 16, LANES = 4, STRIDE = LANE * LANES };

static uint64_t remainders[8][256]; /* Of each byte, when it is followed by 0 to 7 zeros. */
static uint64_t lane_factors[2], stride_factors[2];

static uint64_t times_x(uint64_t a) { return a >> 1 ^ (a & 1 ? POLYNOMIAL : 0); }

static uint64_t multiply(uint64_t a, uint64_t b) {
    uint64_t product = 0;
    for (; a; a <<= 1, b = times_x(b))
        if (a & X_TO_THE(0)) product ^= b;
    return product;
}

static uint64_t power(uint64_t base, uint64_t exponent) {
    uint64_t result = X_TO_THE(0);
    for (; exponent; exponent >>= 1, base = multiply(base, base))
        if (exponent & 1) result = multiply(result, base);
    return result;
}

/* The multipliers that move each half of a lane `distance` bytes on. Their exponents are one short,
 * because a reflected carry-less product gains a factor of x. */
static void set_factors(uint64_t factors[2], uint64_t distance) {
    factors[0] = power(X_TO_THE(1), 8 * distance + 63);
    factors[1] = power(X_TO_THE(1), 8 * distance - 1);
}

__attribute__((constructor)) static void prepare(void) {
    for (unsigned byte = 0; byte < 256; byte++) {
        uint64_t crc = byte;
        for (int zeros = 0; zeros < 8; zeros++) {
            for (int bit = 0; bit < 8; bit++) crc = times_x(crc);
            remainders[zeros][byte] = crc;
        }
    }
    set_factors(lane_factors, LANE);
    set_factors(stride_factors, STRIDE);
}

static uint64_t update_by_table(uint64_t crc, struct slice bytes) {
    for (; bytes.size >= 8; bytes = slice_skip(bytes, 8)) {
        uint64_t word = crc ^ little_endian_load(bytes.data, 8);
        crc = 0;
        for (int i = 0; i < 8; i++) crc ^= remainders[7 - i][word >> 8 * i & 0xff];
    }
    for (size_t i = 0; i < bytes.size; i++)
        crc = crc >> 8 ^ remainders[0][(crc ^ (uint8_t)bytes.data[i]) & 0xff];
    return crc;
}

#if defined(__x86_64__)
static __m128i load_lane(const void *bytes) { return _mm_loadu_si128(bytes); }

__attribute__((target("pclmul"))) static __m128i fold(__m128i lane, __m128i by, __m128i onto) {
    return _mm_clmulepi64_si128(lane, by, 0x00) ^ _mm_clmulepi64_si128(lane, by, 0x11) ^ onto;
}

/* Folds the bytes into one lane that has the same remainder. */
__attribute__((target("pclmul"))) static uint64_t update_by_folding(uint64_t crc,
                                                                    struct slice bytes) {
    __m128i lanes[LANES], by_stride = load_lane(stride_factors);
    memcpy(lanes, bytes.data, STRIDE);
    lanes[0] ^= _mm_cvtsi64_si128((int64_t)crc);
    for (bytes = slice_skip(bytes, STRIDE); bytes.size >= STRIDE; bytes = slice_skip(bytes, STRIDE))
        for (size_t i = 0; i < LANES; i++)
            lanes[i] = fold(lanes[i], by_stride, load_lane(bytes.data + i * LANE));
    __m128i all = lanes[0];
    for (size_t i = 1; i < LANES; i++) all = fold(all, load_lane(lane_factors), lanes[i]);
    return update_by_table(update_by_table(0, (struct slice){(const char *)&all, LANE}), bytes);
}
#endif

uint64_t crc64_update(uint64_t crc, struct slice bytes) {
#if defined(__x86_64__)
    if (bytes.size >= STRIDE && __builtin_cpu_supports("pclmul"))
        return update_by_folding(crc, bytes);
#endif
    return update_by_table(crc, bytes);
}

uint64_t crc64_combine(uint64_t first, uint64_t second, uint64_t second_size) {
    return multiply(first, power(X_TO_THE(8), second_size)) ^ second;
}
