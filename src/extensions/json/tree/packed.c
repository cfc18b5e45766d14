#include "extensions/json/tree/packed.h"

_Static_assert(TAG_LARGE_OBJECT <= UINT8_MAX, "a tag is one byte");

// clang-format off
const uint8_t packed_widths[256] = {
    [TAG_SMALL ... TAG_INTEGER - 1] = 1,
    [TAG_INTEGER] = 2, 3, 4, 5, 6, 7, 8, 9,
    [TAG_UNSIGNED] = 9,
    [TAG_DECIMAL] = 3, 4, 5, 6, 7, 8,
    [TAG_HALF] = 3, [TAG_BFLOAT] = 3, [TAG_SINGLE] = 5, [TAG_DOUBLE] = 9,
    [TAG_NULL ... TAG_HOLE] = 1,
    [TAG_LONG_STRING ... TAG_LARGE_OBJECT] = PACKED_REFERENCE,
};
// clang-format on

/* Names that are as long as each other often differ only at the end, so that is compared first. */
static bool is_named(const uint8_t *at, struct slice name) {
    if (UNLIKELY(*at >= TAG_SMALL)) return *at != TAG_HOLE && slice_equal(packed_string(at), name);
    if (*at != name.size) return false;
    return name.size == 0 || (at[name.size] == (uint8_t)name.data[name.size - 1] &&
                              memcmp(at + 1, name.data, name.size) == 0);
}

const uint8_t *packed_find(const uint8_t *entries, uint32_t count, struct slice name,
                           uint32_t *position) {
    for (uint32_t i = 0; i < count; i++) {
        const uint8_t *value = entries + packed_width(entries);
        if (is_named(entries, name)) {
            *position = i;
            return value;
        }
        entries = value + packed_width(value);
    }
    return NULL;
}

/* Integers and decimals */

static int64_t load_signed(const uint8_t *at, size_t size) {
    uint64_t bits = (uint64_t)(int8_t)at[size - 1];
    while (--size) bits = bits << 8 | at[size - 1];
    return (int64_t)bits;
}

static size_t signed_size(int64_t integer) { return 8 - (size_t)__builtin_clrsbll(integer) / 8; }

__int128_t packed_get_integer(const uint8_t *at) {
    if (*at < TAG_INTEGER) return *at - TAG_SMALL;
    if (*at == TAG_UNSIGNED) return little_endian_load(at + 1, 8);
    return load_signed(at + 1, *at - TAG_INTEGER + 1);
}

size_t packed_put_integer(uint8_t *out, __int128_t integer) {
    ASSERT(integer >= INT64_MIN && integer <= UINT64_MAX);
    little_endian_store(out + 1, 8, (uint64_t)integer);
    if (integer >= 0 && integer < TAG_INTEGER - TAG_SMALL)
        *out = (uint8_t)(TAG_SMALL + integer);
    else
        *out = integer > INT64_MAX ? TAG_UNSIGNED : TAG_INTEGER + signed_size((int64_t)integer) - 1;
    return packed_widths[*out];
}

struct packed_decimal packed_get_decimal(const uint8_t *at) {
    return (struct packed_decimal){load_signed(at + 2, *at - TAG_DECIMAL + 1), at[1]};
}

/* Both operands are exact, so the one division rounds correctly. */
static double real_of_decimal(struct packed_decimal decimal) {
    static const double powers[PACKED_MAX_SCALE + 1] = {
        1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,  1e10, 1e11,
        1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    return (double)decimal.digits / powers[decimal.scale];
}

size_t packed_put_decimal(uint8_t *out, struct packed_decimal decimal) {
    size_t size = signed_size(decimal.digits);
    size_t binary_width = packed_put_real(out, real_of_decimal(decimal));
    if (size > TAG_HALF - TAG_DECIMAL || binary_width < 2 + size) return binary_width;
    out[0] = (uint8_t)(TAG_DECIMAL + size - 1);
    little_endian_store(out + 1, 8, (uint64_t)decimal.digits << 8 | decimal.scale);
    return 2 + size;
}

/* Binary floats. A bfloat is the top half of a single. Only normal numbers are kept as halves,
 * which have 13 fewer bits of fraction than singles, and another bias. */

enum { HALF_SHIFT = 13, HALF_BIAS = (127 - 15) << 23, HALF_SIGN = 1 << 15 };

union single {
    float real;
    uint32_t bits;
};

double packed_get_real(const uint8_t *at) {
    if (packed_is_decimal(at)) return real_of_decimal(packed_get_decimal(at));
    if (*at == TAG_DOUBLE) {
        double real;
        memcpy(&real, at + 1, sizeof real);
        return real;
    }
    if (*at == TAG_SINGLE) return (union single){.bits = little_endian_load(at + 1, 4)}.real;
    uint32_t bits = little_endian_load(at + 1, 2);
    if (*at == TAG_BFLOAT) return (union single){.bits = bits << 16}.real;
    bits = (bits & HALF_SIGN) << 16 | (((bits & ~HALF_SIGN) << HALF_SHIFT) + HALF_BIAS);
    return (union single){.bits = bits}.real;
}

size_t packed_put_real(uint8_t *out, double real) {
    union single single = {.real = (float)real};
    if (single.real != real) {
        *out = TAG_DOUBLE;
        memcpy(out + 1, &real, sizeof real);
        return packed_widths[*out];
    }
    uint32_t bits = single.bits;
    double magnitude = __builtin_fabs(real);
    if (bits % (1 << 16) == 0) {
        *out = TAG_BFLOAT;
        bits >>= 16;
    } else if (bits % (1 << HALF_SHIFT) == 0 && magnitude >= 0x1p-14 && magnitude < 0x1p16) {
        *out = TAG_HALF;
        bits = (bits >> 16 & HALF_SIGN) | ((bits & INT32_MAX) - HALF_BIAS) >> HALF_SHIFT;
    } else {
        *out = TAG_SINGLE;
    }
    little_endian_store(out + 1, 4, bits);
    return packed_widths[*out];
}

/* Strings */

size_t packed_put_string(uint8_t *out, struct slice string) {
    if (LIKELY(string.size < TAG_SMALL)) {
        *out = (uint8_t)string.size;
        memcpy(out + 1, string.data, string.size);
        return 1 + string.size;
    }
    size_t width = PACKED_STRING_HEADER + string.size;
    if (width <= PACKED_MAX_WIDTH) {
        *out = TAG_STRING;
        little_endian_store(out + 1, 2, width);
        memcpy(out + PACKED_STRING_HEADER, string.data, string.size);
        return width;
    }
    struct long_string *apart = memory_alloc(sizeof *apart + string.size);
    *apart = (struct long_string){.size = (uint32_t)string.size};
    memcpy(apart->bytes, string.data, string.size);
    *out = TAG_LONG_STRING;
    packed_set_pointer(out, apart);
    return PACKED_REFERENCE;
}

void *packed_splice(void *block, size_t size, size_t offset, size_t removed,
                    struct slice inserted) {
    ASSERT(offset + removed <= size);
    size_t new_size = size - removed + inserted.size;
    char *bytes = new_size > size ? memory_resize(block, new_size) : block;
    if (new_size != size)
        memmove(bytes + offset + inserted.size, bytes + offset + removed, size - offset - removed);
    memcpy(bytes + offset, inserted.data, inserted.size);
    return new_size < size ? memory_resize(bytes, new_size) : bytes;
}
