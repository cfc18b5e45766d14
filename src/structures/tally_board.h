/* tally_board.h: the heaviest names in a stream of weighted ones, in bounded memory.
 *
 * This is the Space-Saving sketch: a newcomer takes the lightest place, and inherits its weight.
 * Contract: a name with more than 1/TALLY_PLACES of all the weight has a place. Names are told
 *           apart by their hashes, and only their first TALLY_NAME_LIMIT bytes are kept.
 * Threads:  no locking inside. A zeroed board is empty. */
#pragma once
#include <stdint.h>

#include "memory/buffer.h"

enum { TALLY_PLACES = 64, TALLY_NAME_LIMIT = 1024 };

struct tally_board {
    size_t count;
    uint64_t hashes[TALLY_PLACES];
    int64_t weights[TALLY_PLACES], inherited[TALLY_PLACES];
    struct buffer names[TALLY_PLACES];
};

void tally_board_add(struct tally_board *board, struct slice name, uint64_t hash, int64_t weight);
void tally_board_clear(struct tally_board *board);

/* What a name has gained since it took its place: never more than its true weight. */
static inline int64_t tally_board_weight(const struct tally_board *board, size_t place) {
    return board->weights[place] - board->inherited[place];
}
