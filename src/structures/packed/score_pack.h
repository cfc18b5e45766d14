/* score_pack.h: a small sorted set's members and scores, in one allocation.
 *
 *   | header: 8 | tag, score | tag, score | ... | member | member | ...
 *
 * A member is a datum. Its tag is twice its size, plus one for an integer. While every score has
 * been a whole number, scores are two's complement; after that they are the leading bytes of their
 * doubles. Negative zero is stored as zero. All rows have one shape, which widens when a new row
 * needs it to: 1 or 2 bytes of tag, and 1 to 8 of score.
 * Contract:  an element is named by its rank. The owner chooses the order. Reading a score takes
 *            O(1) and the rest O(n). A change may move the pack, which invalidates every slice into
 *            it.
 * Ownership: NULL is the empty pack. Free one with memory_free.
 * Threads:   no locking inside. */
#pragma once
#include "structures/packed/datum.h"

enum { SCORE_PACK_MAX_COUNT = UINT16_MAX, SCORE_PACK_MAX_MEMBER = UINT16_MAX / 2 };

struct score_pack {
    uint32_t member_bytes;
    uint16_t count;
    uint8_t row_size;
    bool has_wide_tags : 1, has_doubles : 1;
    unsigned char rows[];
};

static inline size_t score_pack_count(const struct score_pack *pack) {
    return pack ? pack->count : 0;
}

static inline size_t score_pack_tag(const struct score_pack *pack, size_t rank) {
    const unsigned char *row = pack->rows + rank * pack->row_size;
    return pack->has_wide_tags ? little_endian_load(row, 2) : *row;
}

static inline size_t score_pack_length(const struct score_pack *pack, size_t rank) {
    return score_pack_tag(pack, rank) / 2;
}

/* The member at `rank`, given where it starts. */
static inline struct datum score_pack_member(const struct score_pack *pack, size_t rank,
                                             const char *start) {
    size_t tag = score_pack_tag(pack, rank);
    return (struct datum){{start, tag / 2}, tag % 2};
}

static inline size_t score_pack_score_size(const struct score_pack *pack) {
    return pack->row_size - 1U - pack->has_wide_tags;
}

/* Loads the eight bytes that end the row, which the header keeps inside the pack. */
static inline double score_pack_score(const struct score_pack *pack, size_t rank) {
    uint64_t bits = little_endian_load((const char *)pack + (rank + 1) * pack->row_size, 8);
    size_t spare_bits = (64 - 8 * score_pack_score_size(pack)) % 64;
    if (!pack->has_doubles) return (double)((int64_t)bits >> spare_bits);
    double score;
    bits &= UINT64_MAX << spare_bits;
    memcpy(&score, &bits, sizeof score);
    return score;
}
_Static_assert(sizeof(struct score_pack) == sizeof(double), "score_pack_score counts on it");

/* Where a member starts, or for the rank past the last, where they end. Members lie end to end. */
const char *score_pack_member_start(const struct score_pack *pack, size_t rank);

size_t score_pack_find(const struct score_pack *pack, struct datum member); /* Or the count. */
size_t score_pack_size(const struct score_pack *pack);                      /* In bytes. */

/* These return the pack's new address. */
struct score_pack *score_pack_insert(struct score_pack *pack, size_t rank, struct datum member,
                                     double score);
struct score_pack *score_pack_remove(struct score_pack *pack, size_t rank, size_t count);
/* Gives `member`, which is at rank `from`, a new score and the place just below rank `before`. */
struct score_pack *score_pack_move(struct score_pack *pack, size_t from, size_t before,
                                   struct datum member, double score);
