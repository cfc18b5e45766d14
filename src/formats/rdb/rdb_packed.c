#include "formats/rdb/rdb_packed.h"

enum {
    TERMINATOR = 0xff,
    LONG_SIZE = 0xfe, /* In ziplists and zipmaps, four bytes follow this one. */
    UNCOUNTED = 0xffff,
    LISTPACK_HEADER_SIZE = 6,
};

/* The first byte of a listpack's element. Below LP_TEXT_6 it is a small integer. */
enum {
    LP_TEXT_6 = 0x80,
    LP_INT_13 = 0xc0,
    LP_TEXT_12 = 0xe0,
    LP_TEXT_32 = 0xf0,
    LP_WIDE_INT = 0xf1, /* And the next three, one for each of these sizes. */
};
static const size_t wide_int_sizes[] = {2, 3, 4, 8};

struct element {
    struct slice text; /* Its data is NULL for an integer. */
    int64_t integer;
};

static bool check(struct packed *walk, bool condition) {
    static const char *const names[] = {"a listpack", "a ziplist", "a zipmap", "an intset"};
    if (UNLIKELY(!condition)) rdb_fail(walk->in, "%s is corrupt", names[walk->packing]);
    return condition;
}

static struct slice take(struct packed *walk, size_t size) {
    if (!check(walk, size <= walk->rest.size)) return S("");
    struct slice bytes = slice_head(walk->rest, size);
    walk->rest = slice_skip(walk->rest, size);
    return bytes;
}

static uint64_t take_fixed(struct packed *walk, size_t size) {
    struct slice bytes = take(walk, size);
    return bytes.size == size ? little_endian_load(bytes.data, size) : 0;
}

static struct element text_of(struct packed *walk, size_t size) {
    return (struct element){take(walk, size)};
}

static struct element integer_of(struct packed *walk, size_t size) {
    return (struct element){.integer = sign_extend(take_fixed(walk, size), 8 * size)};
}

static size_t take_short_or_long_size(struct packed *walk) {
    size_t size = take_fixed(walk, 1);
    check(walk, size != TERMINATOR);
    return size == LONG_SIZE ? take_fixed(walk, 4) : size;
}

/* Listpacks */

/* Seven bits a byte, for reading from the right. */
static size_t encode_size_backwards(char out[5], size_t size) {
    size_t count = 1;
    while (count < 5 && size >> 7 * count) count++;
    for (size_t i = count; i-- > 0; size >>= 7) out[i] = (char)((size & 127) | (i ? 128 : 0));
    return count;
}

/* For elements of these sizes, Redis 7.0 writes the backward length with a leading zero byte, and
 * later servers do not. */
static bool is_disputed(size_t size) {
    return size == (1 << 14) - 1 || size == (1 << 21) - 1 || size == (1 << 28) - 1;
}

static struct element listpack_body(struct packed *walk) {
    size_t first = take_fixed(walk, 1);
    if (first < LP_TEXT_6) return (struct element){.integer = (int64_t)first};
    if (first < LP_INT_13) return text_of(walk, first - LP_TEXT_6);
    if (first < LP_TEXT_12)
        return (struct element){.integer = sign_extend(first << 8 | take_fixed(walk, 1), 13)};
    if (first < LP_TEXT_32) return text_of(walk, (first - LP_TEXT_12) << 8 | take_fixed(walk, 1));
    if (first == LP_TEXT_32) return text_of(walk, take_fixed(walk, 4));
    if (!check(walk, first - LP_WIDE_INT < COUNT_OF(wide_int_sizes))) return (struct element){0};
    return integer_of(walk, wide_int_sizes[first - LP_WIDE_INT]);
}

static struct element listpack_element(struct packed *walk) {
    size_t before = walk->rest.size;
    struct element element = listpack_body(walk);
    size_t size = before - walk->rest.size;
    char bytes[5];
    struct slice expected = {bytes, encode_size_backwards(bytes, size)};
    if (is_disputed(size) && slice_starts_with(walk->rest, S("\0"))) {
        take(walk, 1);
        bytes[0] |= (char)128;
    }
    check(walk, slice_equal(take(walk, expected.size), expected));
    return element;
}

void listpack_start(struct listpack *listpack) {
    listpack->bytes.size = listpack->count = 0;
    buffer_reserve(&listpack->bytes, LISTPACK_HEADER_SIZE);
    listpack->bytes.size = LISTPACK_HEADER_SIZE;
}

/* An element is its first byte, a number of `size` bytes, and text. */
static void add(struct listpack *listpack, size_t first, size_t size, uint64_t number,
                struct slice text) {
    size_t total = 1 + size + text.size;
    char *at = buffer_reserve(&listpack->bytes, total + sizeof number);
    at[0] = (char)first;
    little_endian_store(at + 1, sizeof number, number);
    memcpy(at + 1 + size, text.data, text.size);
    listpack->bytes.size += total + encode_size_backwards(at + total, total);
    listpack->count++;
    listpack->has_disputed_size |= is_disputed(total);
}

void listpack_add_integer(struct listpack *listpack, int64_t integer) {
    uint64_t bits = (uint64_t)integer;
    if (bits < LP_TEXT_6) {
        add(listpack, bits, 0, 0, S(""));
    } else if (integer == sign_extend(bits, 13)) {
        add(listpack, LP_INT_13 | (bits >> 8 & 0x1f), 1, bits, S(""));
    } else {
        size_t i = 0;
        while (i + 1 < COUNT_OF(wide_int_sizes) &&
               integer != sign_extend(bits, 8 * wide_int_sizes[i]))
            i++;
        add(listpack, LP_WIDE_INT + i, wide_int_sizes[i], bits, S(""));
    }
}

void listpack_add_text(struct listpack *listpack, struct slice text) {
    int64_t integer;
    if (number_parse_int(text, &integer))
        listpack_add_integer(listpack, integer);
    else if (text.size < 1 << 6)
        add(listpack, LP_TEXT_6 | text.size, 0, 0, text);
    else if (text.size < 1 << 12)
        add(listpack, LP_TEXT_12 | text.size >> 8, 1, text.size, text);
    else
        add(listpack, LP_TEXT_32, 4, text.size, text);
}

struct slice listpack_finish(struct listpack *listpack) {
    buffer_append_byte(&listpack->bytes, (char)TERMINATOR);
    little_endian_store(listpack->bytes.data, 4, listpack->bytes.size);
    little_endian_store(listpack->bytes.data + 4, 2, MIN(listpack->count, UNCOUNTED));
    return buffer_slice(&listpack->bytes);
}

/* The others are only read. */

static struct element ziplist_body(struct packed *walk) {
    size_t first = take_fixed(walk, 1);
    if (first < 0x40) return text_of(walk, first);
    if (first < 0x80) return text_of(walk, (first - 0x40) << 8 | take_fixed(walk, 1));
    if (first < 0xc0) return text_of(walk, __builtin_bswap32((uint32_t)take_fixed(walk, 4)));
    switch (first) {
    case 0xfe: return integer_of(walk, 1);
    case 0xc0: return integer_of(walk, 2);
    case 0xf0: return integer_of(walk, 3);
    case 0xd0: return integer_of(walk, 4);
    case 0xe0: return integer_of(walk, 8);
    default:
        check(walk, first >= 0xf1 && first <= 0xfd);
        return (struct element){.integer = (int64_t)first - 0xf1};
    }
}

static struct element ziplist_element(struct packed *walk) {
    size_t before = walk->rest.size;
    check(walk, take_short_or_long_size(walk) == walk->previous_size);
    struct element element = ziplist_body(walk);
    walk->previous_size = before - walk->rest.size;
    return element;
}

static struct element zipmap_element(struct packed *walk) {
    size_t size = take_short_or_long_size(walk);
    size_t spare = walk->count % 2 ? take_fixed(walk, 1) : 0;
    struct element element = text_of(walk, size);
    take(walk, spare);
    return element;
}

static struct element intset_element(struct packed *walk) {
    struct element element = integer_of(walk, walk->width);
    check(walk, walk->count == 0 || element.integer > walk->previous_integer);
    walk->previous_integer = element.integer;
    return element;
}

/* Walking */

struct packed packed_open(struct rdb_in *in, enum packing packing, struct slice bytes) {
    struct packed walk = {in, packing, bytes};
    if (packing == PACKED_INTSET) {
        walk.width = take_fixed(&walk, 4);
        walk.declared_count = take_fixed(&walk, 4);
        check(&walk, walk.width == 2 || walk.width == 4 || walk.width == 8);
        check(&walk, walk.declared_count > 0 && walk.declared_count * walk.width == walk.rest.size);
        return walk;
    }
    if (check(&walk, bytes.size > 0 && (uint8_t)bytes.data[bytes.size - 1] == TERMINATOR))
        walk.rest.size--;
    if (packing == PACKED_ZIPMAP) {
        size_t pairs = take_fixed(&walk, 1);
        walk.declared_count = pairs < LONG_SIZE ? 2 * pairs : UNCOUNTED;
        return walk;
    }
    check(&walk, take_fixed(&walk, 4) == bytes.size);
    if (packing == PACKED_ZIPLIST) walk.declared_last_size = bytes.size - 1 - take_fixed(&walk, 4);
    walk.declared_count = take_fixed(&walk, 2);
    return walk;
}

bool packed_has_more(struct packed *walk) {
    if (walk->rest.size > 0) return rdb_ok(walk->in);
    check(walk, walk->count == walk->declared_count || walk->declared_count == UNCOUNTED);
    check(walk, walk->previous_size == walk->declared_last_size);
    return false;
}

static struct element next_element(struct packed *walk) {
    struct element element = {0};
    if (!rdb_ok(walk->in)) return element;
    switch (walk->packing) {
    case PACKED_LISTPACK: element = listpack_element(walk); break;
    case PACKED_ZIPLIST: element = ziplist_element(walk); break;
    case PACKED_ZIPMAP: element = zipmap_element(walk); break;
    case PACKED_INTSET: element = intset_element(walk); break;
    }
    walk->count++;
    return element;
}

struct slice packed_text(struct packed *walk, char digits[INT_TEXT_LIMIT]) {
    struct element element = next_element(walk);
    return element.text.data ? element.text : number_format_int(digits, element.integer);
}

int64_t packed_integer(struct packed *walk) {
    struct element element = next_element(walk);
    check(walk, !element.text.data || number_parse_int(element.text, &element.integer));
    return element.integer;
}
