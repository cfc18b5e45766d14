#include "types/stream/stream_block.h"

#include "base/macros.h"
#include "memory/memory.h"

enum { DELETED = 1, OWN_NAMES = 2, FLAG_BITS = 2 };
enum { MORE = 0x80, NUMBER_LIMIT = 10 };
enum { WIDE_INTEGER = 1, NARROW_BITS = 54 };

/* Numbers and words */

static size_t number_size(uint64_t number) {
    return (size_t)(70 - __builtin_clzll(number | 1)) / 7;
}

/* `step` is 1, or -1 for a number that is read from its end. */
static unsigned char *put_number(unsigned char *at, uint64_t number, int step) {
    for (; number >= MORE; number >>= 7, at += step) *at = (unsigned char)(number | MORE);
    *at = (unsigned char)number;
    return at + step;
}

static uint64_t take_number(const unsigned char **at, int step) {
    uint64_t number = 0;
    for (int shift = 0;; shift += 7) {
        unsigned char byte = **at;
        *at += step;
        number |= (uint64_t)(byte & ~MORE) << shift;
        if (byte < MORE) return number;
    }
}

/* A word starts with a number whose low bit says whether the rest is a length or an integer. An
 * integer too wide for that is written as WIDE_INTEGER and then 8 bytes. */
static unsigned char *put_integer(unsigned char *at, int64_t integer) {
    uint64_t folded = integer < 0 ? ~(uint64_t)integer << 1 | 1 : (uint64_t)integer << 1;
    if (folded >> NARROW_BITS == 0) return put_number(at, (folded + 1) << 1 | 1, 1);
    return mempcpy(put_number(at, WIDE_INTEGER, 1), &integer, sizeof integer);
}

static int64_t take_integer(const unsigned char **at, uint64_t head) {
    if (head != WIDE_INTEGER) {
        uint64_t folded = (head >> 1) - 1;
        return (int64_t)(folded & 1 ? ~(folded >> 1) : folded >> 1);
    }
    int64_t integer;
    memcpy(&integer, *at, sizeof integer);
    *at += sizeof integer;
    return integer;
}

static unsigned char *put_word(unsigned char *at, struct slice word) {
    int64_t integer;
    if (word.size < INT_TEXT_LIMIT && number_parse_int(word, &integer))
        return put_integer(at, integer);
    return mempcpy(put_number(at, word.size << 1, 1), word.data, word.size);
}

static struct slice take_word(const unsigned char **at, char digits[INT_TEXT_LIMIT]) {
    uint64_t head = take_number(at, 1);
    if (head & 1) return number_format_int(digits, take_integer(at, head));
    *at += head >> 1;
    return (struct slice){(const char *)*at - (head >> 1), head >> 1};
}

/* Reading */

size_t block_after(const struct stream_block *block, size_t offset) {
    const unsigned char *at = block->bytes + offset;
    size_t size = take_number(&at, 1) >> FLAG_BITS;
    return (size_t)(at - block->bytes) + size + number_size(size);
}

size_t block_before(const struct stream_block *block, size_t offset) {
    const unsigned char *at = block->bytes + offset - 1;
    size_t size = take_number(&at, -1);
    return offset - number_size(size) - size - number_size(size << FLAG_BITS);
}

bool block_is_live(const struct stream_block *block, size_t offset) {
    return !(block->bytes[offset] & DELETED);
}

static struct stream_id take_id(const struct stream_block *block, const unsigned char **at) {
    take_number(at, 1);
    uint64_t ms = take_number(at, 1), sequence = take_number(at, 1);
    return (struct stream_id){block->base.ms + ms, ms ? sequence : block->base.sequence + sequence};
}

struct stream_id block_id_at(const struct stream_block *block, size_t offset) {
    const unsigned char *at = block->bytes + offset;
    return take_id(block, &at);
}

size_t block_seek(const struct stream_block *block, struct stream_id id) {
    /* Readers mostly follow the writer, so try the newest entry first. */
    size_t last = block_before(block, block->end), offset = block->start;
    if (!id_below(id, block_id_at(block, last))) offset = last;
    while (offset < block->end &&
           (!block_is_live(block, offset) || id_below(block_id_at(block, offset), id)))
        offset = block_after(block, offset);
    return offset;
}

void block_read(const struct stream_block *block, size_t offset, struct stream_entry *entry) {
    entry->word = block->bytes + offset;
    entry->id = take_id(block, &entry->word);
    entry->shared_name = block->bytes[offset] & OWN_NAMES ? NULL : block->bytes;
    entry->field_count = take_number(entry->shared_name ? &entry->shared_name : &entry->word, 1);
}

struct stream_field stream_next_field(struct stream_entry *entry) {
    const unsigned char **names = entry->shared_name ? &entry->shared_name : &entry->word;
    struct slice name = take_word(names, entry->digits[0]);
    return (struct stream_field){name, take_word(&entry->word, entry->digits[1])};
}

/* Sharing */

void block_share(struct stream_block *block) { refcount_add(&block->refcount); }

void block_release(struct stream_block *block) {
    if (refcount_drop(&block->refcount, block)) stranded_free(block);
}

struct stream_block *block_own(struct stream_block *block) {
    if (LIKELY(!refcount_is_shared(&block->refcount))) return block;
    struct stream_block *copy = memory_alloc(sizeof *block + block->end);
    memcpy(copy, block, offsetof(struct stream_block, refcount));
    memcpy(copy->bytes, block->bytes, block->end);
    copy->capacity = copy->end;
    copy->refcount = (struct refcount){0};
    block_release(block);
    return copy;
}

struct stream_block *block_compact(struct stream_block *block) {
    return refcount_is_shared(&block->refcount) ? block : memory_compact(block);
}

/* Writing */

/* The bytes that the block's names take, or 0 if these words have other names. */
static size_t shared_size(const struct stream_block *block, const struct slice *words,
                          size_t field_count) {
    const unsigned char *at = block->bytes;
    char digits[INT_TEXT_LIMIT];
    if (take_number(&at, 1) != field_count) return 0;
    for (size_t i = 0; i < field_count; i++)
        if (!slice_equal(take_word(&at, digits), words[2 * i])) return 0;
    return (size_t)(at - block->bytes);
}

/* An upper bound on the encoded size of these words. It is exact if none is an integer. */
static size_t room_for(const struct slice *words, size_t count, size_t stride) {
    size_t room = 0;
    for (size_t i = 0; i < count; i++)
        room += number_size(words[i * stride].size << 1) + words[i * stride].size;
    return room;
}

static struct stream_block *with_capacity(struct stream_block *block, size_t capacity) {
    block = memory_resize(block, sizeof *block + capacity);
    block->capacity = (uint32_t)(memory_size(block) - sizeof *block);
    return block;
}

/* Frames the `size` bytes that were written `gap` bytes past the end, and counts them in. */
static void close_entry(struct stream_block *block, size_t gap, size_t size, unsigned flags) {
    unsigned char *entry = block->bytes + block->end;
    unsigned char *body = put_number(entry, size << FLAG_BITS | flags, 1);
    if (body != entry + gap) memmove(body, entry + gap, size);
    unsigned char *end = body + size + number_size(size);
    put_number(end - 1, size, -1);
    block->end = (uint32_t)(end - block->bytes);
    block->live++;
    block->total++;
}

bool block_append(struct stream_block **handle, struct stream_id id, const struct slice *words,
                  size_t field_count, size_t byte_limit) {
    struct stream_block *block = *handle;
    size_t names_size = shared_size(block, words, field_count);
    bool shares = names_size;
    if (names_size > byte_limit / 2) byte_limit += names_size; /* Or each entry gets a new block. */
    size_t stride = shares ? 2 : 1, count = shares ? field_count : 2 * field_count;
    words += shares;
    uint64_t ms = id.ms - block->base.ms, sequence = id.sequence - (ms ? 0 : block->base.sequence);

    size_t room = number_size(ms) + number_size(sequence) + room_for(words, count, stride) +
                  (shares ? 0 : number_size(field_count));
    size_t gap = number_size(room << FLAG_BITS);
    size_t needed = block->end + gap + room + number_size(room);
    if (sizeof *block + needed > byte_limit) return false;
    *handle = block = block_own(block);
    if (needed > block->capacity) {
        size_t roomy = MIN((size_t)block->end * 2, byte_limit - sizeof *block);
        *handle = block = with_capacity(block, MAX(needed, roomy));
    }

    unsigned char *body = block->bytes + block->end + gap;
    unsigned char *at = put_number(put_number(body, ms, 1), sequence, 1);
    if (!shares) at = put_number(at, field_count, 1);
    for (size_t i = 0; i < count; i++) at = put_word(at, words[i * stride]);
    close_entry(block, gap, (size_t)(at - body), shares ? 0 : OWN_NAMES);
    return true;
}

struct stream_block *block_create(struct stream_id id, const struct slice *words,
                                  size_t field_count) {
    size_t room = room_for(words, 2 * field_count, 1) + NUMBER_LIMIT;
    struct stream_block *block = with_capacity(NEW(struct stream_block, .base = id), room);
    unsigned char *at = put_number(block->bytes, field_count, 1);
    for (size_t i = 0; i < field_count; i++) at = put_word(at, words[2 * i]);
    block->start = block->end = (uint32_t)(at - block->bytes);
    block_append(&block, id, words, field_count, SIZE_MAX);
    return block;
}

struct stream_block *block_shrink(struct stream_block *block) {
    return refcount_is_shared(&block->refcount) ? block : with_capacity(block, block->end);
}

void block_delete(struct stream_block *block, size_t offset) {
    block->bytes[offset] |= DELETED;
    block->live--;
    while (block->start < block->end && !block_is_live(block, block->start))
        block->start = (uint32_t)block_after(block, block->start);
}
