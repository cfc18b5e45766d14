/*   | major type (3 bits), info (5 bits) | argument: 0 to 8 bytes, highest first | contents | */
#include "extensions/json/text/cbor.h"

#include <math.h>

#include "extensions/json/text/characters.h"

enum major { POSITIVE, NEGATIVE, BYTES, TEXT, ARRAY, MAP, TAG, SIMPLE };
enum info { IS_FALSE = 20, IS_TRUE, IS_NULL, ONE_BYTE = 24, TWO_BYTES, FOUR_BYTES, EIGHT_BYTES };
enum format { UNSIGNED, SIGNED, FLOAT, BFLOAT };

struct reader {
    struct slice rest;
    struct json_builder *builder;
};

struct head {
    enum major major;
    enum info info;
    uint64_t argument;
};

static bool read_bytes(struct reader *reader, uint64_t size, struct slice *bytes) {
    if (size > reader->rest.size) return false;
    *bytes = slice_head(reader->rest, size);
    reader->rest = slice_skip(reader->rest, size);
    return true;
}

static bool read_head(struct reader *reader, struct head *head) {
    struct slice bytes;
    if (!read_bytes(reader, 1, &bytes)) return false;
    uint8_t first = (uint8_t)bytes.data[0], info = first & 31;
    *head = (struct head){first >> 5, info, info < ONE_BYTE ? info : 0};
    if (info < ONE_BYTE) return true;
    if (info > EIGHT_BYTES || !read_bytes(reader, 1 << (info - ONE_BYTE), &bytes)) return false;
    for (size_t i = 0; i < bytes.size; i++)
        head->argument = head->argument << 8 | (uint8_t)bytes.data[i];
    return true;
}

/* Numbers */

static double real_of_half(uint64_t bits) {
    int exponent = bits >> 10 & 31, fraction = bits & 1023;
    if (exponent == 31) return NAN;
    double magnitude = exponent ? ldexp(1024 + fraction, exponent - 25) : ldexp(fraction, -24);
    return bits >> 15 ? -magnitude : magnitude;
}

static bool build_float(struct json_builder *builder, uint64_t bits, size_t size) {
    double real;
    float single;
    memcpy(&real, &bits, sizeof real);
    memcpy(&single, &(uint32_t){bits}, sizeof single);
    real = size == sizeof real ? real : size == sizeof single ? single : real_of_half(bits);
    if (isfinite(real)) json_build_real(builder, real);
    return isfinite(real);
}

static bool build_element(struct json_builder *builder, enum format format, struct slice bytes) {
    uint64_t bits = little_endian_load(bytes.data, bytes.size);
    if (format == FLOAT) return build_float(builder, bits, bytes.size);
    if (format == BFLOAT) return build_float(builder, bits << 16, sizeof(float));
    size_t width = 8 * bytes.size;
    bool is_negative = format == SIGNED && bits >> (width - 1);
    json_build_integer(builder, bits - ((__int128_t)is_negative << width));
    return true;
}

/* Containers */

static bool may_open(const struct reader *reader, uint64_t count) {
    return reader->builder->depth < JSON_MAX_DEPTH && count <= JSON_MAX_CHILDREN;
}

static bool finish(struct reader *reader, size_t mark, uint64_t count, bool is_whole) {
    if (is_whole)
        json_build_close(reader->builder, mark, (uint32_t)count);
    else
        json_build_abandon(reader->builder, mark);
    return is_whole;
}

static bool read_typed_array(struct reader *reader, uint64_t tag) {
    static const struct element_type {
        uint64_t tag;
        enum format format;
        size_t size;
    } types[] = {{64, UNSIGNED, 1}, {69, UNSIGNED, 2}, {70, UNSIGNED, 4}, {71, UNSIGNED, 8},
                 {72, SIGNED, 1},   {77, SIGNED, 2},   {78, SIGNED, 4},   {79, SIGNED, 8},
                 {84, FLOAT, 2},    {85, FLOAT, 4},    {86, FLOAT, 8},    {65536, BFLOAT, 2}};
    const struct element_type *type = types;
    while (type->tag != tag)
        if (++type == types + COUNT_OF(types)) return false;

    struct head head;
    struct slice bytes;
    if (!read_head(reader, &head) || head.major != BYTES) return false;
    uint64_t count = head.argument / type->size;
    if (head.argument % type->size || !may_open(reader, count)) return false;
    if (!read_bytes(reader, head.argument, &bytes)) return false;

    size_t mark = json_build_open(reader->builder, JSON_KIND_ARRAY);
    while (bytes.size &&
           build_element(reader->builder, type->format, slice_head(bytes, type->size)))
        bytes = slice_skip(bytes, type->size);
    return finish(reader, mark, count, bytes.size == 0);
}

static bool read_text(struct reader *reader, uint64_t size) {
    struct slice text;
    if (size > JSON_MAX_STRING || !read_bytes(reader, size, &text) || !utf8_is_well_formed(text))
        return false;
    json_build_string(reader->builder, text);
    return true;
}

static bool read_name(struct reader *reader) {
    struct head head;
    return read_head(reader, &head) && head.major == TEXT && read_text(reader, head.argument);
}

static bool read_value(struct reader *reader);

static bool read_container(struct reader *reader, enum json_kind kind, uint64_t count) {
    if (!may_open(reader, count)) return false;
    size_t mark = json_build_open(reader->builder, kind), done = 0;
    while (done < count && (kind == JSON_KIND_ARRAY || read_name(reader)) && read_value(reader))
        done++;
    return finish(reader, mark, count, done == count);
}

/* Values */

static bool build_simple(struct json_builder *builder, struct head head) {
    switch (head.info) {
    case IS_FALSE:
    case IS_TRUE: json_build_boolean(builder, head.info == IS_TRUE); return true;
    case IS_NULL: json_build_null(builder); return true;
    case TWO_BYTES ... EIGHT_BYTES:
        return build_float(builder, head.argument, 1 << (head.info - ONE_BYTE));
    default: return false;
    }
}

static bool read_value(struct reader *reader) {
    struct head head;
    if (!read_head(reader, &head)) return false;
    switch (head.major) {
    case POSITIVE: json_build_integer(reader->builder, head.argument); return true;
    case NEGATIVE:
        if (head.argument > INT64_MAX) return false;
        json_build_integer(reader->builder, -1 - (int64_t)head.argument);
        return true;
    case TEXT: return read_text(reader, head.argument);
    case ARRAY: return read_container(reader, JSON_KIND_ARRAY, head.argument);
    case MAP: return read_container(reader, JSON_KIND_OBJECT, head.argument);
    case TAG: return read_typed_array(reader, head.argument);
    case SIMPLE: return build_simple(reader->builder, head);
    default: return false;
    }
}

bool json_read_cbor(struct json_builder *builder, struct slice bytes) {
    struct reader reader = {bytes, builder};
    return read_value(&reader) && reader.rest.size == 0;
}
