#include "structures/score_pack.h"

#include "base/macros.h"
#include "base/memory.h"

static size_t row_size(const struct score_pack *pack) { return pack->width + 1U; }

size_t score_pack_size(const struct score_pack *pack) {
    return sizeof *pack + pack->count * row_size(pack) + pack->member_bytes;
}

/* From the first row. Adds up lengths from whichever end is nearer. */
static size_t member_offset(const struct score_pack *pack, size_t rank) {
    size_t offset = pack->count * row_size(pack);
    if (rank <= pack->count / 2U) {
        for (size_t i = 0; i < rank; i++) offset += score_pack_length(pack, i);
        return offset;
    }
    offset += pack->member_bytes;
    for (size_t i = rank; i < pack->count; i++) offset -= score_pack_length(pack, i);
    return offset;
}

const char *score_pack_member_start(const struct score_pack *pack, size_t rank) {
    return (const char *)pack->rows + member_offset(pack, rank);
}

size_t score_pack_find(const struct score_pack *pack, struct slice member) {
    if (!pack) return 0;
    const char *at = score_pack_member_start(pack, 0);
    size_t size = member.size;
    for (size_t rank = 0; rank < pack->count; at += score_pack_length(pack, rank++)) {
        if (score_pack_length(pack, rank) != size) continue;
        /* Members tend to share a prefix, so the last byte rules most of them out. */
        if (size == 0 || (at[size - 1] == member.data[size - 1] && !memcmp(at, member.data, size)))
            return rank;
    }
    return pack->count;
}

static uint64_t bits_of(double score) {
    uint64_t bits;
    score += 0.0;
    memcpy(&bits, &score, sizeof bits);
    return bits;
}

static uint16_t width_of(double score) {
    uint64_t bits = bits_of(score);
    return (uint16_t)(bits ? 8 - __builtin_ctzll(bits) / 8 : 1);
}

static void write_row(struct score_pack *pack, size_t rank, size_t length, double score) {
    unsigned char *row = pack->rows + rank * row_size(pack);
    uint64_t bits = htole64(bits_of(score));
    *row = (unsigned char)length;
    memcpy(row + 1, (const char *)&bits + sizeof bits - pack->width, pack->width);
}

static struct score_pack *widen(struct score_pack *pack, uint16_t width) {
    struct score_pack header = {pack->member_bytes, pack->count, width};
    struct score_pack *wide = memory_alloc(score_pack_size(&header));
    *wide = header;
    for (size_t rank = 0; rank < pack->count; rank++)
        write_row(wide, rank, score_pack_length(pack, rank), score_pack_score(pack, rank));
    memcpy(wide->rows + member_offset(wide, 0), score_pack_member_start(pack, 0),
           pack->member_bytes);
    memory_free(pack);
    return wide;
}

struct score_pack *score_pack_insert(struct score_pack *pack, size_t rank, struct slice member,
                                     double score) {
    REQUIRE(score_pack_count(pack) < SCORE_PACK_MAX_COUNT && member.size <= SCORE_PACK_MAX_MEMBER);
    uint16_t width = width_of(score);
    if (!pack) pack = NEW(struct score_pack, .width = width);
    if (pack->width < width) pack = widen(pack, width);

    size_t row = rank * row_size(pack), bytes = member_offset(pack, rank);
    size_t end = member_offset(pack, pack->count), gap = row_size(pack);
    pack = memory_resize(pack, sizeof *pack + end + gap + member.size);
    memmove(pack->rows + bytes + gap + member.size, pack->rows + bytes, end - bytes);
    memmove(pack->rows + row + gap, pack->rows + row, bytes - row);
    memcpy(pack->rows + bytes + gap, member.data, member.size);
    write_row(pack, rank, member.size, score);
    pack->count++;
    pack->member_bytes += (uint32_t)member.size;
    return pack;
}

struct score_pack *score_pack_remove(struct score_pack *pack, size_t rank, size_t count) {
    if (count == 0) return pack;
    if (count == pack->count) {
        memory_free(pack);
        return NULL;
    }
    size_t row = rank * row_size(pack), gap = count * row_size(pack);
    size_t bytes = member_offset(pack, rank), kept = member_offset(pack, rank + count);
    size_t end = member_offset(pack, pack->count);
    memmove(pack->rows + row, pack->rows + row + gap, bytes - row - gap);
    memmove(pack->rows + bytes - gap, pack->rows + kept, end - kept);
    pack->count -= (uint16_t)count;
    pack->member_bytes -= (uint32_t)(kept - bytes);
    return memory_resize(pack, score_pack_size(pack));
}
