#include "structures/tally_board.h"

static size_t vacate_place(struct tally_board *board) {
    if (board->count < TALLY_PLACES) return board->count++;
    size_t lightest = 0;
    for (size_t i = 1; i < TALLY_PLACES; i++)
        if (board->weights[i] < board->weights[lightest]) lightest = i;
    board->inherited[lightest] = board->weights[lightest];
    board->names[lightest].size = 0;
    return lightest;
}

void tally_board_add(struct tally_board *board, struct slice name, uint64_t hash, int64_t weight) {
    size_t place = 0;
    while (place < board->count && board->hashes[place] != hash) place++;
    if (place == board->count) {
        place = vacate_place(board);
        board->hashes[place] = hash;
        buffer_append(&board->names[place], slice_head(name, TALLY_NAME_LIMIT));
    }
    board->weights[place] += weight;
}

void tally_board_clear(struct tally_board *board) {
    for (size_t i = 0; i < board->count; i++) buffer_free(&board->names[i]);
    *board = (struct tally_board){0};
}
