#include "types/string/hll_registers.h"

#include <math.h>
#ifdef __x86_64__
#include <immintrin.h>
#endif

#include "base/cpu.h"
#include "base/little_endian.h"

enum { RANK_MASK = 63 };

/* Kernels. `merge` takes four registers from each three bytes. `tally` counts the registers of
 * each rank. */

static void merge_portable(uint8_t *ranks, const char *packed, size_t count) {
    for (size_t at = 0; at < count; at += 4, packed += 3) {
        uint64_t group = little_endian_load(packed, 2) | (uint64_t)(uint8_t)packed[2] << 16;
        for (size_t i = at; i < at + 4; i++, group >>= 6)
            ranks[i] = MAX(ranks[i], group & RANK_MASK);
    }
}

static void tally_portable(const uint8_t *ranks, unsigned *tally) {
    for (size_t i = 0; i < HLL_REGISTERS; i++) tally[ranks[i]]++;
}

#ifdef __x86_64__
/* Gives each 16-bit lane twelve bits, and then each of its bytes six. */
FOR_AVX2 static void merge_avx2(uint8_t *ranks, const char *packed, size_t count) {
    const __m256i spread = _mm256_broadcastsi128_si256(
        _mm_setr_epi8(0, 1, 1, 2, 3, 4, 4, 5, 6, 7, 7, 8, 9, 10, 10, 11));
    size_t at = 0;
    for (; at + 32 < count; at += 32, packed += 24) { /* A load reaches 4 bytes into the next. */
        __m256i pairs = _mm256_shuffle_epi8(
            _mm256_loadu2_m128i((const void *)(packed + 12), (const void *)packed), spread);
        pairs = _mm256_blend_epi16(pairs, _mm256_srli_epi16(pairs, 4), 0xaa);
        __m256i merged = (pairs & _mm256_set1_epi16(RANK_MASK)) |
                         (_mm256_slli_epi16(pairs, 2) & _mm256_set1_epi16(RANK_MASK << 8));
        __m256i *block = (void *)(ranks + at);
        *block = _mm256_max_epu8(*block, merged);
    }
    merge_portable(ranks + at, packed, count - at);
}

/* Gives each 64-bit lane six bytes, and then each of its bytes six bits. */
FOR_AVX512 static void merge_avx512(uint8_t *ranks, const char *packed, size_t count) {
    const __m512i spread = _mm512_set1_epi64(0x0706050403020100) +
                           _mm512_setr_epi64(0, 1, 2, 3, 4, 5, 6, 7) * 0x0606060606060606;
    const __m512i shifts = _mm512_set1_epi64(0x2a241e18120c0600);
    for (size_t at = 0; at < count; at += 64, packed += 48) {
        __m512i bytes = _mm512_maskz_loadu_epi8((UINT64_C(1) << 48) - 1, packed);
        __m512i merged =
            _mm512_multishift_epi64_epi8(shifts, _mm512_permutexvar_epi8(spread, bytes));
        __m512i *block = (void *)(ranks + at);
        *block = _mm512_max_epu8(*block, merged & _mm512_set1_epi8(RANK_MASK));
    }
}

/* Few ranks are in use, so passes of comparisons beat one pass of increments. */
enum { RANKS_PER_PASS = 4 };

typedef uint8_t byte_row __attribute__((vector_size(32)));

FOR_AVX2 static unsigned sum_bytes(byte_row row) {
    __m256i sums = _mm256_sad_epu8((__m256i)row, _mm256_setzero_si256());
    return sums[0] + sums[1] + sums[2] + sums[3];
}

FOR_AVX2 static void tally_avx2(const uint8_t *ranks, unsigned *tally) {
    enum { RUN = 128 }; /* Few enough rows that a one-byte count cannot overflow. */
    const byte_row *rows = (const void *)ranks;
    for (unsigned rank = 0, left = HLL_REGISTERS; left > 0; rank += RANKS_PER_PASS) {
        for (size_t first = 0; first < HLL_REGISTERS / sizeof *rows; first += RUN) {
            byte_row counts[RANKS_PER_PASS] = {0};
            for (size_t i = first; i < first + RUN; i++)
                for (unsigned k = 0; k < RANKS_PER_PASS; k++)
                    counts[k] -= (byte_row)(rows[i] == (uint8_t)(rank + k)); /* True is -1. */
            for (unsigned k = 0; k < RANKS_PER_PASS; k++) tally[rank + k] += sum_bytes(counts[k]);
        }
        for (unsigned k = 0; k < RANKS_PER_PASS; k++) left -= tally[rank + k];
    }
}

FOR_AVX512 static void tally_avx512(const uint8_t *ranks, unsigned *tally) {
    const __m512i *blocks = (const void *)ranks;
    for (unsigned rank = 0, left = HLL_REGISTERS; left > 0; rank += RANKS_PER_PASS) {
        uint64_t counts[RANKS_PER_PASS] = {0};
        for (size_t i = 0; i < HLL_REGISTERS / sizeof *blocks; i++)
            for (unsigned k = 0; k < RANKS_PER_PASS; k++)
                counts[k] += __builtin_popcountll(
                    _mm512_cmpeq_epi8_mask(blocks[i], _mm512_set1_epi8((char)(rank + k))));
        for (unsigned k = 0; k < RANKS_PER_PASS; k++) left -= tally[rank + k] = counts[k];
    }
}
#endif

static _Atomic bool uses_vectors = true;

#define KERNEL(name) (uses_vectors ? CPU_PICK(name) : name##_portable)

void hll_registers_use_vectors(bool is_on) { uses_vectors = is_on; }

void hll_registers_merge(struct hll_registers *registers, const char *packed) {
    KERNEL(merge)(registers->ranks, packed, HLL_REGISTERS);
}

void hll_registers_pack(const struct hll_registers *registers, char *packed) {
    for (size_t at = 0; at < HLL_REGISTERS; at += 4, packed += 3) {
        const uint8_t *four = registers->ranks + at;
        little_endian_store(packed, 3, four[0] | four[1] << 6 | four[2] << 12 | four[3] << 18);
    }
}

/* The estimator is from Otmar Ertl, "New cardinality estimation algorithms for HyperLogLog
 * sketches" (2017). Its two series correct for registers that are empty and that are saturated. */

static double sigma(double x) {
    if (x == 1) return INFINITY;
    double sum = x, previous = -1, weight = 1;
    while (sum != previous) {
        previous = sum;
        x *= x;
        sum += x * weight;
        weight *= 2;
    }
    return sum;
}

static double tau(double x) {
    if (x == 0 || x == 1) return 0;
    double sum = 1 - x, previous = -1, weight = 1;
    while (sum != previous) {
        previous = sum;
        x = sqrt(x);
        weight /= 2;
        sum -= (1 - x) * (1 - x) * weight;
    }
    return sum / 3;
}

int64_t hll_registers_estimate(const struct hll_registers *registers) {
    unsigned tally[RANK_MASK + 1] = {0};
    KERNEL(tally)(registers->ranks, tally);

    const double m = HLL_REGISTERS;
    double sum = m * tau(1 - tally[HLL_MAX_RANK] / m);
    for (int rank = HLL_MAX_RANK - 1; rank >= 1; rank--) sum = (sum + tally[rank]) / 2;
    sum += m * sigma(tally[0] / m);
    double estimate = m * m / (2 * M_LN2) / sum;
    return estimate < 0x1p63 ? llround(estimate) : INT64_MAX;
}
