#include "base/slot.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

#include "base/cpu.h"
#include "base/little_endian.h"
#include "base/macros.h"

enum { POLYNOMIAL = 0x1021, WORD = 8 };

/* remainders[i][byte] is the CRC of a word that has only that byte, in place i. */
static uint16_t remainders[WORD][256];

__attribute__((constructor)) static void make_remainders(void) {
    for (unsigned byte = 0; byte < 256; byte++) {
        unsigned crc = byte << 8;
        for (unsigned place = WORD; place-- > 0;) {
            for (int bit = 0; bit < 8; bit++) crc = crc << 1 ^ (crc & 0x8000 ? POLYNOMIAL : 0);
            remainders[place][byte] = (uint16_t)crc;
        }
    }
}

/* Has a top bit set if any byte is an opening brace. */
static uint64_t braces_in(uint64_t word) {
    const uint64_t each = UINT64_MAX / 0xff, difference = word ^ each * '{';
    return (difference - each) & ~difference & each * 0x80;
}

/* Leading zeros do not change this CRC, so the odd bytes go first, at the end of a zeroed word.
 * `*at` gets where the whole words start. */
static ALWAYS_INLINE uint64_t first_word(struct slice bytes, size_t *at) {
    if (LIKELY(bytes.size >= WORD)) {
        *at = (bytes.size - 1) % WORD + 1;
        return little_endian_load(bytes.data, WORD) << (WORD - *at) * 8;
    }
    uint64_t word = 0;
    for (*at = 0; *at < bytes.size; ++*at)
        word = word >> 8 | (uint64_t)(uint8_t)bytes.data[*at] << 56;
    return word;
}

/* Each of these also notes whether there is an opening brace. */
typedef unsigned crc_function(struct slice bytes, bool *has_brace);

static ALWAYS_INLINE unsigned crc_of_word(uint64_t word) {
    unsigned crc = 0;
    for (unsigned place = 0; place < WORD; place++)
        crc ^= remainders[place][word >> place * 8 & 0xff];
    return crc;
}

static ALWAYS_INLINE unsigned crc_by_tables(struct slice bytes, bool *has_brace) {
    size_t at;
    uint64_t word = first_word(bytes, &at), braces = braces_in(word);
    unsigned crc = crc_of_word(word);
    for (; at < bytes.size; at += WORD) {
        word = little_endian_load(bytes.data + at, WORD);
        braces |= braces_in(word);
        crc = crc_of_word(word ^ __builtin_bswap16((uint16_t)crc));
    }
    *has_brace = braces;
    return crc;
}

#ifdef __x86_64__
/* A carry-less product of a half of each. The intrinsic could not be inlined into portable code.
 * `volatile` keeps the instruction behind the check that the processor has it. */
#define MULTIPLY(a, b, halves)                                                                     \
    __extension__({                                                                                \
        __m128i product = (a);                                                                     \
        __asm__ volatile("pclmulqdq %2, %1, %0" : "+x"(product) : "x"(b), "i"(halves));            \
        product;                                                                                   \
    })

static ALWAYS_INLINE __m128i polynomial_of(uint64_t word) {
    return _mm_cvtsi64_si128((int64_t)__builtin_bswap64(word));
}

/* It needs no table in the cache. The top 80 bits of `rest` have the CRC so far as their remainder.
 * One multiplication folds in each word, and Barrett's reduction then finds the remainder. */
static ALWAYS_INLINE unsigned crc_by_multiplying(struct slice bytes, bool *has_brace) {
    const uint64_t x80_remainder = 0xeb23, x80_quotient = 0x11303471a041b343;
    const __m128i folding = _mm_cvtsi64_si128((int64_t)(x80_remainder << 48)),
                  barrett = _mm_set_epi64x((int64_t)POLYNOMIAL << 48, (int64_t)x80_quotient);
    size_t at;
    uint64_t word = first_word(bytes, &at), braces = braces_in(word);
    __m128i rest = _mm_slli_si128(polynomial_of(word), WORD);
    for (; at < bytes.size; at += WORD) {
        word = little_endian_load(bytes.data + at, WORD);
        braces |= braces_in(word);
        rest = MULTIPLY(rest, folding, 0x01) ^ _mm_slli_si128(rest ^ polynomial_of(word), WORD);
    }
    *has_brace = braces;
    __m128i quotient = rest ^ MULTIPLY(rest, barrett, 0x01);
    return (uint64_t)_mm_cvtsi128_si64(rest ^ MULTIPLY(quotient, barrett, 0x11)) >> 48;
}
#endif

/* Empty if there is none. */
static struct slice tag_of(struct slice key) {
    slice_split(&key, '{');
    size_t size = key.size;
    struct slice tag = slice_split(&key, '}');
    return slice_head(tag, tag.size < size ? tag.size : 0);
}

static NOT_INLINE unsigned slot_of_tag_or(struct slice key, unsigned slot) {
    struct slice tag = tag_of(key);
    return tag.size ? crc_by_tables(tag, &(bool){false}) % SLOT_COUNT : slot;
}

static ALWAYS_INLINE unsigned slot_by(struct slice key, crc_function *crc_of) {
    bool has_brace;
    unsigned slot = crc_of(key, &has_brace) % SLOT_COUNT;
    return has_brace ? slot_of_tag_or(key, slot) : slot;
}

static NOT_INLINE unsigned slot_of_portable(struct slice key) {
    return slot_by(key, crc_by_tables);
}

unsigned slot_of(struct slice key) {
#ifdef __x86_64__
    if (LIKELY(cpu_level() >= CPU_AVX2)) return slot_by(key, crc_by_multiplying);
#endif
    return slot_of_portable(key);
}

int slot_of_pattern(struct slice pattern) {
    size_t plain = 0;
    while (plain < pattern.size && !memchr("*?[\\", pattern.data[plain], 4)) plain++;
    struct slice head = slice_head(pattern, plain);
    return plain == pattern.size || tag_of(head).size ? (int)slot_of(head) : NO_SLOT;
}

/* Sets */

void slot_set_add_range(struct slot_set *set, struct slot_range range) {
    for (unsigned slot = range.first; slot <= range.last; slot++) slot_set_add(set, slot);
}

void slot_set_add_all(struct slot_set *set, const struct slot_set *others) {
    for (size_t i = 0; i < COUNT_OF(set->bits); i++) set->bits[i] |= others->bits[i];
}

void slot_set_remove_all(struct slot_set *set, const struct slot_set *others) {
    for (size_t i = 0; i < COUNT_OF(set->bits); i++) set->bits[i] &= ~others->bits[i];
}

void slot_set_keep_only(struct slot_set *set, const struct slot_set *others) {
    for (size_t i = 0; i < COUNT_OF(set->bits); i++) set->bits[i] &= others->bits[i];
}

unsigned slot_set_count(const struct slot_set *set) {
    int count = 0;
    for (size_t i = 0; i < COUNT_OF(set->bits); i++) count += __builtin_popcountll(set->bits[i]);
    return (unsigned)count;
}

int slot_set_first_common(const struct slot_set *set, const struct slot_set *other) {
    for (int i = 0; i < SLOT_COUNT / 64; i++)
        if (set->bits[i] & other->bits[i])
            return i * 64 + __builtin_ctzll(set->bits[i] & other->bits[i]);
    return NO_SLOT;
}

/* The next slot that is in the set, or with `flip` all ones, that is not. */
static unsigned find(const struct slot_set *set, unsigned from, uint64_t flip) {
    for (; from < SLOT_COUNT; from = (from | 63) + 1) {
        uint64_t bits = (set->bits[from / 64] ^ flip) >> from % 64;
        if (bits) return from + (unsigned)__builtin_ctzll(bits);
    }
    return SLOT_COUNT;
}

unsigned slot_set_next(const struct slot_set *set, unsigned from) { return find(set, from, 0); }

struct slot_range slot_set_next_range(const struct slot_set *set, unsigned from) {
    unsigned first = find(set, from, 0);
    return (struct slot_range){first, find(set, first, UINT64_MAX) - 1};
}
