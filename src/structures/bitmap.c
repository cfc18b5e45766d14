#include "structures/bitmap.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

#include "base/cache.h"
#include "base/cpu.h"
#include "base/little_endian.h"
#include "base/macros.h"

/* Fields */

uint64_t bitmap_get(struct slice bitmap, uint64_t offset, unsigned width) {
    uint64_t end = offset + width;
    __uint128_t window = 0;
    for (uint64_t at = offset / 8; at * 8 < end; at++)
        window = window << 8 | (at < bitmap.size ? (uint8_t)bitmap.data[at] : 0);
    return (uint64_t)(window >> -end % 8) & UINT64_MAX >> (64 - width);
}

void bitmap_set(char *bitmap, uint64_t offset, unsigned width, uint64_t value) {
    uint64_t end = offset + width;
    __uint128_t mask = (__uint128_t)(UINT64_MAX >> (64 - width)) << -end % 8;
    __uint128_t bits = (__uint128_t)value << -end % 8 & mask;
    for (uint64_t at = (end - 1) / 8; mask; at--, mask >>= 8, bits >>= 8)
        bitmap[at] = (char)(((uint8_t)bitmap[at] & ~mask) | bits);
}

/* Kernels. `count` counts the ones, `span` the bytes at the start that equal `filler`, and `apply`
 * joins two rows of bytes, either of which may be `out`. */

enum logic { AND, OR, XOR, AND_NOT };

static size_t bytes_to_line(const char *bytes) { return -(uintptr_t)bytes % CACHE_LINE; }

static FOR_EVERY_LEVEL uint64_t count_portable(const char *bytes, size_t size) {
    uint64_t count = 0;
    size_t at = 0;
    for (; at + 8 <= size; at += 8)
        count += __builtin_popcountll(little_endian_load(bytes + at, 8));
    for (; at < size; at++) count += __builtin_popcount((uint8_t)bytes[at]);
    return count;
}

static size_t span_portable(const char *bytes, size_t size, char filler) {
    size_t at = 0;
    while (at + 8 <= size && little_endian_load(bytes + at, 8) == (filler ? UINT64_MAX : 0))
        at += 8;
    while (at < size && bytes[at] == filler) at++;
    return at;
}

static FOR_EVERY_LEVEL void apply_portable(enum logic logic, char *out, const char *a,
                                           const char *b, size_t size) {
    switch (logic) {
    case AND:
        for (size_t i = 0; i < size; i++) out[i] = (char)(a[i] & b[i]);
        break;
    case OR:
        for (size_t i = 0; i < size; i++) out[i] = (char)(a[i] | b[i]);
        break;
    case XOR:
        for (size_t i = 0; i < size; i++) out[i] = (char)(a[i] ^ b[i]);
        break;
    case AND_NOT:
        for (size_t i = 0; i < size; i++) out[i] = (char)(a[i] & ~b[i]);
        break;
    }
}

#ifdef __x86_64__
/* The ones in each 64-bit lane, by looking up each half of each byte in a table of counts. */
FOR_AVX2 static __m256i count_lanes(__m256i block) {
    const __m256i table =
        _mm256_broadcastsi128_si256(_mm_setr_epi8(0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4));
    const __m256i half = _mm256_set1_epi8(15);
    __m256i low = _mm256_shuffle_epi8(table, block & half);
    __m256i high = _mm256_shuffle_epi8(table, _mm256_srli_epi16(block, 4) & half);
    return _mm256_sad_epu8(_mm256_add_epi8(low, high), _mm256_setzero_si256());
}

/* A full adder for each bit: adds `a` and `b` to `*digits`, and returns the carries. */
FOR_AVX2 static __m256i add_bits(__m256i *digits, __m256i a, __m256i b) {
    __m256i odd = a ^ b, carries = (a & b) | (odd & *digits);
    *digits ^= odd;
    return carries;
}

/* Harley and Seal's method: sum the blocks in binary, bit by bit, and count only what overflows. */
FOR_AVX2 static uint64_t count_avx2(const char *bytes, size_t size) {
    enum { STEP = 8 * sizeof(__m256i), FETCH_AHEAD = 2048 };
    __m256i ones = _mm256_setzero_si256(), twos = ones, fours = ones, eights = ones;
    size_t head = MIN(size, bytes_to_line(bytes)), at = head;
    for (; at + STEP <= size; at += STEP) {
        if (at + FETCH_AHEAD + STEP <= size)
            for (size_t line = 0; line < STEP; line += CACHE_LINE)
                cache_fetch(bytes + at + FETCH_AHEAD + line);
        const __m256i *blocks = (const void *)(bytes + at);
        __m256i carries[2];
        for (int i = 0; i < 2; i++, blocks += 4) {
            __m256i first = add_bits(&ones, blocks[0], blocks[1]);
            carries[i] = add_bits(&twos, first, add_bits(&ones, blocks[2], blocks[3]));
        }
        eights += count_lanes(add_bits(&fours, carries[0], carries[1]));
    }
    __m256i sums = 8 * eights + 4 * count_lanes(fours) + 2 * count_lanes(twos) + count_lanes(ones);
    return count_portable(bytes, head) + sums[0] + sums[1] + sums[2] + sums[3] +
           count_portable(bytes + at, size - at);
}

FOR_AVX512 static uint64_t count_avx512(const char *bytes, size_t size) {
    __m512i even = _mm512_setzero_si512(), odd = even;
    size_t head = MIN(size, bytes_to_line(bytes)), at = head;
    for (; at + 128 <= size; at += 128) {
        even += _mm512_popcnt_epi64(_mm512_load_si512(bytes + at));
        odd += _mm512_popcnt_epi64(_mm512_load_si512(bytes + at + 64));
    }
    return count_portable(bytes, head) + _mm512_reduce_add_epi64(even + odd) +
           count_portable(bytes + at, size - at);
}

FOR_AVX2 static size_t span_avx2(const char *bytes, size_t size, char filler) {
    size_t at = 0;
    for (; at + 32 <= size; at += 32) {
        __m256i odd = _mm256_loadu_si256((const void *)(bytes + at)) ^ _mm256_set1_epi8(filler);
        if (!_mm256_testz_si256(odd, odd)) break;
    }
    return at + span_portable(bytes + at, size - at, filler);
}

FOR_AVX512 static size_t span_avx512(const char *bytes, size_t size, char filler) {
    size_t at = 0;
    for (; at + 64 <= size; at += 64)
        if (_mm512_cmpneq_epi8_mask(_mm512_loadu_si512(bytes + at), _mm512_set1_epi8(filler)))
            break;
    return at + span_portable(bytes + at, size - at, filler);
}

FOR_AVX2 static void apply_avx2(enum logic logic, char *out, const char *a, const char *b,
                                size_t size) {
    apply_portable(logic, out, a, b, size);
}

FOR_AVX512 static void apply_avx512(enum logic logic, char *out, const char *a, const char *b,
                                    size_t size) {
    apply_portable(logic, out, a, b, size);
}
#endif

/* Ranges */

/* The ones that precede a bit in its own byte. */
static unsigned count_before(struct slice bitmap, uint64_t offset) {
    return offset % 8 ? __builtin_popcount((uint8_t)bitmap.data[offset / 8] >> -offset % 8) : 0;
}

uint64_t bitmap_count(struct slice bitmap, struct bit_range range) {
    size_t from = range.first / 8, to = range.end / 8;
    return CPU_PICK(count)(bitmap.data + from, to - from) + count_before(bitmap, range.end) -
           count_before(bitmap, range.first);
}

uint64_t bitmap_find(struct slice bitmap, struct bit_range range, bool bit) {
    uint64_t at = range.first;
    while (at < range.end && bitmap_get(bitmap, at, 1) != bit) {
        if (++at % 8) continue;
        at += 8 * CPU_PICK(span)(bitmap.data + at / 8, (range.end - at) / 8, bit ? 0 : (char)-1);
    }
    return at;
}

/* Combining goes tile by tile, so that partial results stay in the nearest cache. */

enum { TILE_SIZE = 4096 };

struct tile {
    size_t offset, size;
    _Alignas(CACHE_LINE) char folded[TILE_SIZE], repeated[TILE_SIZE], scratch[TILE_SIZE];
    char padded[2][TILE_SIZE];
};

static const char zeros[TILE_SIZE];

static void apply(const struct tile *tile, enum logic logic, char *out, const char *a,
                  const char *b) {
    CPU_PICK(apply)(logic, out, a, b, tile->size);
}

/* A source's part of the tile. Two can be in use at once, one for each `side`. */
static const char *part_of(struct tile *tile, struct slice source, int side) {
    if (source.size <= tile->offset) return zeros;
    struct slice rest = slice_skip(source, tile->offset);
    if (rest.size >= tile->size) return rest.data;
    memset(tile->padded[side] + rest.size, 0, tile->size - rest.size);
    return memcpy(tile->padded[side], rest.data, rest.size);
}

/* Joins one source or more, and returns where the result is. */
static const char *fold(struct tile *tile, enum logic logic, const struct slice *sources,
                        size_t count) {
    const char *result = part_of(tile, sources[0], 0);
    for (size_t i = 1; i < count; i++) {
        apply(tile, logic, tile->folded, result, part_of(tile, sources[i], 1));
        result = tile->folded;
    }
    return result;
}

/* A bit is in exactly one source if it is in an odd number of them and was never repeated. */
static void combine_one(struct tile *tile, char *out, const struct slice *sources, size_t count) {
    const char *odd = part_of(tile, sources[0], 0), *repeated = zeros;
    for (size_t i = 1; i < count; i++) {
        const char *part = part_of(tile, sources[i], 1);
        apply(tile, AND, tile->scratch, odd, part);
        apply(tile, OR, tile->repeated, repeated, tile->scratch);
        apply(tile, XOR, tile->folded, odd, part);
        odd = tile->folded;
        repeated = tile->repeated;
    }
    apply(tile, AND_NOT, out, odd, repeated);
}

/* Only the last step writes to `out`, since the steps before it may need to read there. */
static void combine_tile(struct tile *tile, enum bitmap_op op, char *out,
                         const struct slice *sources, size_t count) {
    if (op == BITMAP_ONE || (count == 1 && op != BITMAP_NOT)) {
        combine_one(tile, out, sources, count);
        return;
    }
    enum logic logic = op == BITMAP_AND ? AND : op == BITMAP_XOR ? XOR : OR;
    const char *others = op == BITMAP_NOT ? memset(tile->folded, -1, tile->size)
                                          : fold(tile, logic, sources + 1, count - 1);
    const char *first = part_of(tile, sources[0], 1);
    if (op == BITMAP_DIFF)
        apply(tile, AND_NOT, out, first, others);
    else if (op == BITMAP_DIFF1 || op == BITMAP_NOT)
        apply(tile, AND_NOT, out, others, first);
    else
        apply(tile, op == BITMAP_ANDOR ? AND : logic, out, first, others);
}

void bitmap_combine(enum bitmap_op op, char *out, size_t size, const struct slice *sources,
                    size_t count) {
    struct tile tile;
    for (tile.offset = 0; tile.offset < size; tile.offset += tile.size) {
        size_t unaligned =
            bytes_to_line(out + tile.offset); /* A short first tile aligns the rest. */
        tile.size = MIN(size - tile.offset, unaligned ? unaligned : TILE_SIZE);
        combine_tile(&tile, op, out + tile.offset, sources, count);
    }
}
