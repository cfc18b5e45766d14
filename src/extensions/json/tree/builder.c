#include "extensions/json/tree/builder.h"

#include <float.h>
#include <math.h>

#include "extensions/json/tree/large.h"

static uint8_t *byte_at(const struct json_builder *builder, size_t offset) {
    return (uint8_t *)builder->bytes.data + offset;
}

static uint8_t *room(struct json_builder *builder, size_t size) {
    return (uint8_t *)buffer_reserve(&builder->bytes, size);
}

static void release_from(struct json_builder *builder, size_t offset) {
    for (; offset < builder->last_reference; offset += packed_width(byte_at(builder, offset)))
        large_release(byte_at(builder, offset));
}

void json_builder_free(struct json_builder *builder) {
    ASSERT(builder->depth == 0);
    release_from(builder, 0);
    memory_free(builder->bytes.data);
    *builder = (struct json_builder){0};
}

struct json_value json_builder_first(const struct json_builder *builder) {
    return (struct json_value){builder->bytes.size ? byte_at(builder, 0) : NULL};
}

struct json_value json_builder_next(const struct json_builder *builder, struct json_value value) {
    const uint8_t *next = packed_skip(value.at, 1);
    return (struct json_value){next < byte_at(builder, builder->bytes.size) ? next : NULL};
}

/* Scalars */

void json_build_null(struct json_builder *builder) {
    buffer_append_byte(&builder->bytes, (char)TAG_NULL);
}

void json_build_boolean(struct json_builder *builder, bool boolean) {
    buffer_append_byte(&builder->bytes, (char)(boolean ? TAG_TRUE : TAG_FALSE));
}

void json_build_integer(struct json_builder *builder, __int128_t integer) {
    builder->bytes.size += packed_put_integer(room(builder, PACKED_MAX_NUMBER), integer);
}

void json_build_real(struct json_builder *builder, double real) {
    ASSERT(isfinite(real));
    builder->bytes.size += packed_put_real(room(builder, PACKED_MAX_NUMBER), real);
}

bool json_build_decimal(struct json_builder *builder, int64_t digits, int64_t scale) {
    const int64_t limit = INT64_C(1) << DBL_MANT_DIG;
    if (digits == 0 || digits <= -limit || digits >= limit) return false;
    if (scale < 0 || scale > PACKED_MAX_SCALE) return false;
    struct packed_decimal decimal = {digits, (unsigned)scale};
    builder->bytes.size += packed_put_decimal(room(builder, PACKED_MAX_NUMBER), decimal);
    return true;
}

void json_build_string(struct json_builder *builder, struct slice string) {
    uint8_t *at = room(builder, MIN(string.size, PACKED_MAX_WIDTH) + PACKED_REFERENCE);
    builder->bytes.size += packed_put_string(at, string);
    if (UNLIKELY(packed_is_reference(at))) builder->last_reference = builder->bytes.size;
}

/* Containers */

size_t json_build_open(struct json_builder *builder, enum json_kind kind) {
    ASSERT(builder->depth < JSON_MAX_DEPTH);
    builder->depth++;
    builder->deepest = MAX(builder->deepest, builder->depth);
    *room(builder, PACKED_REFERENCE) = kind == JSON_KIND_OBJECT ? TAG_OBJECT : TAG_ARRAY;
    builder->bytes.size += PACKED_CONTAINER_HEADER;
    return builder->bytes.size - PACKED_CONTAINER_HEADER;
}

void json_build_abandon(struct json_builder *builder, size_t mark) {
    release_from(builder, mark + PACKED_CONTAINER_HEADER);
    builder->last_reference = MIN(builder->last_reference, mark);
    builder->bytes.size = mark;
    builder->depth--;
}

/* A name is looked for among those before it only if one had the same size and the same ends. */
static bool repeats_a_name(const uint8_t *entries, uint32_t count) {
    enum { MARK_BITS = 9 };
    uint64_t marks[(1 << MARK_BITS) / 64] = {0};
    const uint8_t *at = entries;
    for (uint32_t i = 0; i < count; i++, at = packed_skip(at, 2)) {
        size_t last = packed_width(at) - 1;
        uint32_t ends = (uint32_t)at[last] << 24 | at[last - (last > 0)] << 16 | at[last > 0] << 8;
        uint32_t mark = (ends | *at) * 0x9e3779b1 >> (32 - MARK_BITS);
        uint64_t bit = UINT64_C(1) << mark % 64;
        if (marks[mark / 64] & bit && packed_find(entries, i, packed_string(at), &(uint32_t){0}))
            return true;
        marks[mark / 64] |= bit;
    }
    return false;
}

void json_build_close(struct json_builder *builder, size_t mark, uint32_t children) {
    builder->depth--;
    uint8_t *at = byte_at(builder, mark);
    size_t width = builder->bytes.size - mark;
    if (width <= PACKED_MAX_WIDTH && children <= PACKED_MAX_COUNT &&
        builder->last_reference <= mark &&
        (*at == TAG_ARRAY || !repeats_a_name(packed_entries(at), children))) {
        packed_set_header(at, width, children);
        return;
    }
    large_create(at, *at, packed_entries(at), children);
    builder->last_reference = builder->bytes.size = mark + PACKED_REFERENCE;
}

/* Rounding */

/* To the nearest, or to the even one of two. An overflow gives infinity. */
static double rounded(double real, enum json_precision precision) {
    static const struct {
        int bits, min_exponent, max_exponent; /* As frexp counts them. */
    } formats[] = {[JSON_FP16] = {11, -13, 16}, [JSON_BF16] = {8, FLT_MIN_EXP, FLT_MAX_EXP}};
    if (precision == JSON_FP64) return real;
    if (precision == JSON_FP32) return (float)real;
    int exponent;
    frexp(real, &exponent);
    int unit = MAX(exponent, formats[precision].min_exponent) - formats[precision].bits;
    real = ldexp(rint(ldexp(real, -unit)), unit);
    return fabs(real) < ldexp(1, formats[precision].max_exponent) ? real : INFINITY;
}

static bool are_numbers_with_a_real(const uint8_t *at, const uint8_t *end) {
    bool has_real = false;
    for (; at < end; at += packed_width(at)) {
        enum json_kind kind = json_kind_of((struct json_value){at});
        if (!json_kind_is_number(kind)) return false;
        has_real |= kind == JSON_KIND_REAL;
    }
    return has_real;
}

bool json_build_round(struct json_builder *builder, size_t mark, enum json_precision precision) {
    size_t first = mark + PACKED_CONTAINER_HEADER, end = builder->bytes.size;
    if (!are_numbers_with_a_real(byte_at(builder, first), byte_at(builder, end))) return true;
    for (size_t offset = first; offset < end; offset += packed_width(byte_at(builder, offset))) {
        struct json_value element = {byte_at(builder, offset)};
        double real = rounded(json_number_of(element), precision);
        if (isinf(real)) return false;
        json_build_real(builder, real);
    }
    memmove(byte_at(builder, first), byte_at(builder, end), builder->bytes.size - end);
    builder->bytes.size -= end - first;
    return true;
}
