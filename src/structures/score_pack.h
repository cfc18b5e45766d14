/* score_pack.h: a short sequence of members with scores, in one allocation.
 *
 *   | header: 8 | length: 1, score: width | length, score | ... | member | member | ...
 *
 * A score keeps only the leading bytes of its double: as many as the pack's most exact score has
 * needed, which for small whole numbers is two or three. Negative zero is stored as zero.
 * Contract:  an element is named by its rank. The owner chooses the order. Reading a score takes
 *            O(1) and the rest O(n). A change may move the pack, which ends every slice into it.
 * Ownership: NULL is the empty pack. Free one with memory_free.
 * Threads:   no locking inside. */
#pragma once
#include <endian.h>
#include <stdint.h>

#include "base/slice.h"

enum { SCORE_PACK_MAX_COUNT = UINT16_MAX, SCORE_PACK_MAX_MEMBER = UINT8_MAX };

struct score_pack {
    uint32_t member_bytes;
    uint16_t count, width;
    unsigned char rows[];
};

static inline size_t score_pack_count(const struct score_pack *pack) {
    return pack ? pack->count : 0;
}

static inline size_t score_pack_length(const struct score_pack *pack, size_t rank) {
    return pack->rows[rank * (pack->width + 1U)];
}

/* Loads the eight bytes that end the row, which the header keeps inside the pack. */
static inline double score_pack_score(const struct score_pack *pack, size_t rank) {
    uint64_t bits;
    double score;
    memcpy(&bits, (const char *)pack + (rank + 1) * (pack->width + 1U), sizeof bits);
    bits = le64toh(bits) & UINT64_MAX << (64 - 8 * pack->width) % 64;
    memcpy(&score, &bits, sizeof score);
    return score;
}
_Static_assert(sizeof(struct score_pack) == sizeof(double), "score_pack_score counts on it");

/* Where a member starts, or for the rank past the last, where they end. Members lie end to end. */
const char *score_pack_member_start(const struct score_pack *pack, size_t rank);

size_t score_pack_find(const struct score_pack *pack, struct slice member); /* Or the count. */
size_t score_pack_size(const struct score_pack *pack);                      /* In bytes. */

/* These return the pack's new address. */
struct score_pack *score_pack_insert(struct score_pack *pack, size_t rank, struct slice member,
                                     double score);
struct score_pack *score_pack_remove(struct score_pack *pack, size_t rank, size_t count);
