#include "structures/packed/score_pack.h"

#include "base/macros.h"
#include "memory/memory.h"

/* The total size of the members from rank `first` up to `end`. */
static size_t bytes_between(const struct score_pack *pack, size_t first, size_t end) {
    size_t bytes = 0;
    for (size_t rank = first; rank < end; rank++) bytes += score_pack_length(pack, rank);
    return bytes;
}

static size_t rows_size(const struct score_pack *pack) {
    return (size_t)pack->count * pack->row_size;
}

size_t score_pack_size(const struct score_pack *pack) {
    return sizeof *pack + rows_size(pack) + pack->member_bytes;
}

/* A member's offset from the first row. Adds up lengths from whichever end is nearer. */
static size_t member_offset(const struct score_pack *pack, size_t rank) {
    if (rank <= pack->count / 2U) return rows_size(pack) + bytes_between(pack, 0, rank);
    return rows_size(pack) + pack->member_bytes - bytes_between(pack, rank, pack->count);
}

const char *score_pack_member_start(const struct score_pack *pack, size_t rank) {
    return (const char *)pack->rows + member_offset(pack, rank);
}

static size_t tag_of(struct datum member) { return member.bytes.size * 2 + member.is_integer; }

static ALWAYS_INLINE size_t find(const struct score_pack *pack, struct datum member,
                                 size_t tag_size) {
    const unsigned char *end = pack->rows + rows_size(pack);
    const char *at = (const char *)end;
    struct datum_probe probe = datum_probe(member);
    size_t wanted = tag_of(member), row_size = pack->row_size;
    for (const unsigned char *row = pack->rows; row < end; row += row_size) {
        size_t tag = little_endian_load(row, tag_size);
        if (tag == wanted && datum_probe_matches(probe, at))
            return (uint32_t)(row - pack->rows) / pack->row_size;
        at += tag / 2;
    }
    return pack->count;
}

/* A loop for each size of tag keeps that choice out of the search. */
size_t score_pack_find(const struct score_pack *pack, struct datum member) {
    if (!pack) return 0;
    return pack->has_wide_tags ? find(pack, member, 2) : find(pack, member, 1);
}

/* Rows */

static bool is_whole(double score) {
    return score >= -0x1p63 && score < 0x1p63 && score == (double)(int64_t)score;
}

static uint64_t bits_of(double score) {
    uint64_t bits;
    score += 0.0;
    memcpy(&bits, &score, sizeof bits);
    return bits;
}

static size_t score_size(double score, bool as_double) {
    if (score == 0) return 1;
    return as_double ? 8 - (size_t)__builtin_ctzll(bits_of(score)) / 8
                     : datum_integer_size((int64_t)score);
}

static bool fits_row(const struct score_pack *pack, size_t tag, double score) {
    return (pack->has_wide_tags || tag <= UINT8_MAX) && (pack->has_doubles || is_whole(score)) &&
           score_size(score, pack->has_doubles) <= score_pack_score_size(pack);
}

static void write_row(struct score_pack *pack, size_t rank, size_t tag, double score) {
    unsigned char *row = pack->rows + rank * pack->row_size;
    size_t size = score_pack_score_size(pack);
    *row++ = (unsigned char)tag;
    if (pack->has_wide_tags) *row++ = (unsigned char)(tag >> 8);
    little_endian_store(row, size,
                        pack->has_doubles ? bits_of(score) >> (64 - 8 * size) % 64
                                          : (uint64_t)(int64_t)score);
}

static size_t widest_score_size(const struct score_pack *pack, double extra, bool as_doubles) {
    size_t widest = score_size(extra, as_doubles);
    for (size_t rank = 0; rank < score_pack_count(pack); rank++) {
        size_t size = score_size(score_pack_score(pack, rank), as_doubles);
        widest = MAX(widest, size);
    }
    return widest;
}

/* Rebuilds the pack, or starts one, with rows that can also hold this tag and score. */
static struct score_pack *widen(struct score_pack *pack, size_t tag, double score) {
    struct score_pack header = {0};
    if (pack) header = *pack;
    header.has_wide_tags |= tag > UINT8_MAX;
    header.has_doubles |= !is_whole(score);
    header.row_size =
        (uint8_t)(1 + header.has_wide_tags + widest_score_size(pack, score, header.has_doubles));
    struct score_pack *wide = memory_alloc(score_pack_size(&header));
    *wide = header;
    if (!pack) return wide;
    for (size_t rank = 0; rank < pack->count; rank++)
        write_row(wide, rank, score_pack_tag(pack, rank), score_pack_score(pack, rank));
    memcpy(wide->rows + rows_size(wide), score_pack_member_start(pack, 0), pack->member_bytes);
    memory_free(pack);
    return wide;
}

/* Changes */

struct score_pack *score_pack_insert(struct score_pack *pack, size_t rank, struct datum member,
                                     double score) {
    size_t size = member.bytes.size, tag = tag_of(member);
    REQUIRE(score_pack_count(pack) < SCORE_PACK_MAX_COUNT && size <= SCORE_PACK_MAX_MEMBER);
    if (!pack || !fits_row(pack, tag, score)) pack = widen(pack, tag, score);

    size_t row = rank * pack->row_size, bytes = member_offset(pack, rank);
    size_t end = rows_size(pack) + pack->member_bytes, gap = pack->row_size;
    pack = memory_resize(pack, sizeof *pack + end + gap + size);
    memmove(pack->rows + bytes + gap + size, pack->rows + bytes, end - bytes);
    memmove(pack->rows + row + gap, pack->rows + row, bytes - row);
    memcpy(pack->rows + bytes + gap, member.bytes.data, size);
    write_row(pack, rank, tag, score);
    pack->count++;
    pack->member_bytes += (uint32_t)size;
    return pack;
}

/* Removes members without shrinking the allocation. */
static void take_out(struct score_pack *pack, size_t rank, size_t count) {
    size_t row = rank * pack->row_size, gap = count * pack->row_size;
    size_t bytes = member_offset(pack, rank),
           kept = bytes + bytes_between(pack, rank, rank + count);
    size_t end = rows_size(pack) + pack->member_bytes;
    memmove(pack->rows + row, pack->rows + row + gap, bytes - row - gap);
    memmove(pack->rows + bytes - gap, pack->rows + kept, end - kept);
    pack->count -= (uint16_t)count;
    pack->member_bytes -= (uint32_t)(kept - bytes);
}

struct score_pack *score_pack_remove(struct score_pack *pack, size_t rank, size_t count) {
    if (count == 0) return pack;
    if (count == pack->count) {
        memory_free(pack);
        return NULL;
    }
    take_out(pack, rank, count);
    return memory_resize(pack, score_pack_size(pack));
}

struct score_pack *score_pack_move(struct score_pack *pack, size_t from, size_t before,
                                   struct datum member, double score) {
    take_out(pack, from, 1);
    return score_pack_insert(pack, before - (before > from), member, score);
}
