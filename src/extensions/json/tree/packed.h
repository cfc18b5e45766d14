/* packed.h: the bytes of a JSON value. Each starts with a tag, and can be skipped in O(1).
 *
 *   short string    | size | bytes |
 *   small integer   | tag + value |
 *   integer         | tag + size | 1 to 8 bytes, signed |
 *   decimal         | tag + size | scale | 1 to 6 bytes, signed |      digits / 10^scale
 *   other numbers   | tag | 2, 4 or 8 bytes |
 *   string          | tag | width (2) | bytes |
 *   container       | tag | width (2) | count | entries |
 *   reference       | tag | pointer |                                  see large.h
 *
 * An array's entry is a value, and an object's is a string and then a value. A packed container
 * holds no reference, however deep, so it is copied and dropped as plain bytes. */
#pragma once
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>
#endif

#include "base/little_endian.h"
#include "base/macros.h"
#include "base/slice.h"
#include "memory/refcount.h"

enum {
    PACKED_MAX_WIDTH = 2048,
    PACKED_MAX_COUNT = 128,
    PACKED_MAX_NUMBER = 9, /* The widest. */
    PACKED_STRING_HEADER = 3,
    PACKED_CONTAINER_HEADER = 4,
    PACKED_REFERENCE = 1 + sizeof(void *),
    PACKED_MAX_SCALE = 22, /* Powers of ten up to this one are exact doubles. */
};

enum json_tag {
    TAG_SMALL = 128,
    TAG_INTEGER = TAG_SMALL + 96,
    TAG_UNSIGNED = TAG_INTEGER + 8,
    TAG_DECIMAL,
    TAG_HALF = TAG_DECIMAL + 6,
    TAG_BFLOAT,
    TAG_SINGLE,
    TAG_DOUBLE,
    TAG_NULL,
    TAG_FALSE,
    TAG_TRUE,
    TAG_HOLE, /* Two of these take the place of a large object's deleted member. */
    TAG_STRING,
    TAG_ARRAY,
    TAG_OBJECT,
    TAG_LONG_STRING,
    TAG_LARGE_ARRAY,
    TAG_LARGE_OBJECT,
};

extern const uint8_t packed_widths[256]; /* 0 where the width follows the tag. */

static inline size_t packed_width(const uint8_t *at) {
    if (*at < TAG_SMALL) return 1 + (size_t)*at;
    return packed_widths[*at] ? packed_widths[*at] : little_endian_load(at + 1, 2);
}

static inline struct slice packed_bytes(const uint8_t *at) {
    return (struct slice){(const char *)at, packed_width(at)};
}

static inline const uint8_t *packed_skip(const uint8_t *at, size_t values) {
    while (values--) at += packed_width(at);
    return at;
}

/* References */

static inline bool packed_is_reference(const uint8_t *at) { return *at >= TAG_LONG_STRING; }

static inline void *packed_pointer(const uint8_t *at) {
    void *pointer;
    memcpy(&pointer, at + 1, sizeof pointer);
    return pointer;
}

static inline void packed_set_pointer(uint8_t *at, const void *pointer) {
#ifdef __SANITIZE_ADDRESS__
    __lsan_ignore_object(pointer); /* The leak checker misses a pointer that is not aligned. */
#endif
    memcpy(at + 1, &pointer, sizeof pointer);
}

/* Strings */

struct long_string {
    struct refcount owners;
    uint32_t size;
    char bytes[];
};

static inline struct slice packed_string(const uint8_t *at) {
    if (LIKELY(*at < TAG_SMALL)) return (struct slice){(const char *)at + 1, *at};
    if (*at == TAG_STRING) return slice_skip(packed_bytes(at), PACKED_STRING_HEADER);
    const struct long_string *string = packed_pointer(at);
    return (struct slice){string->bytes, string->size};
}

/* Containers */

static inline unsigned packed_stride(const uint8_t *at) { /* The values in an entry. */
    return *at == TAG_OBJECT || *at == TAG_LARGE_OBJECT ? 2 : 1;
}
static inline uint32_t packed_count(const uint8_t *at) { return at[3]; }
static inline const uint8_t *packed_entries(const uint8_t *at) {
    return at + PACKED_CONTAINER_HEADER;
}

static inline void packed_set_header(uint8_t *at, size_t width, size_t count) {
    ASSERT(width <= PACKED_MAX_WIDTH && count <= PACKED_MAX_COUNT);
    little_endian_store(at + 1, 2, width);
    at[3] = (uint8_t)count;
}

/* The value of a member among `count` entries, or NULL. */
const uint8_t *packed_find(const uint8_t *entries, uint32_t count, struct slice name,
                           uint32_t *position);

/* Numbers */

struct packed_decimal {
    int64_t digits;
    unsigned scale;
};

static inline bool packed_is_decimal(const uint8_t *at) {
    return *at >= TAG_DECIMAL && *at < TAG_HALF;
}
struct packed_decimal packed_get_decimal(const uint8_t *at);
__int128_t packed_get_integer(const uint8_t *at);
double packed_get_real(const uint8_t *at);

/* Each of these writes a value in its narrowest exact form, and returns its width. A number needs
 * room for PACKED_MAX_NUMBER bytes, and a string for as many as it has, plus PACKED_REFERENCE. */
size_t packed_put_integer(uint8_t *out, __int128_t integer);
size_t packed_put_real(uint8_t *out, double real);
size_t packed_put_decimal(uint8_t *out, struct packed_decimal decimal); /* Below 2^53. */
size_t packed_put_string(uint8_t *out, struct slice string); /* A long one is a new reference. */

/* Replaces some of a block's `size` bytes with others from elsewhere. The block may move. */
void *packed_splice(void *block, size_t size, size_t offset, size_t removed, struct slice inserted);
