#include "cli/cluster/balance.h"

/* Shares */

static double exact_share(const struct holder *holder, double total_weight) {
    return holder->weight / total_weight * SLOT_COUNT;
}

/* Who gets a slot that rounding down has left over: the holder that is owed most, and among equals
 * the one with the largest surplus, since that slot then need not move. */
static struct holder *most_owed(holder_vector *holders, double total_weight) {
    struct holder *best = NULL;
    double most = 0;
    for (size_t i = 0; i < holders->count; i++) {
        struct holder *holder = &holders->items[i];
        int share = ranges_count_slots(holder->slots) - holder->surplus;
        double owed = exact_share(holder, total_weight) - share;
        if (!best || owed > most || (owed == most && holder->surplus > best->surplus))
            best = holder, most = owed;
    }
    return best;
}

void balance_weigh(holder_vector *holders) {
    double total_weight = 0;
    int left_over = SLOT_COUNT;
    for (size_t i = 0; i < holders->count; i++) total_weight += holders->items[i].weight;
    for (size_t i = 0; i < holders->count; i++) {
        struct holder *holder = &holders->items[i];
        int share = (int)exact_share(holder, total_weight);
        holder->surplus = ranges_count_slots(holder->slots) - share;
        left_over -= share;
    }
    while (left_over-- > 0) most_owed(holders, total_weight)->surplus--;
}

/* Moves */

struct board {
    struct holder *before[SLOT_COUNT], *after[SLOT_COUNT];
};

/* Hands over slots from `slot` on, upward or downward, while the one has too many and the other too
 * few. Returns whether there were any. */
static bool hand_over(struct board *board, int slot, int step, struct holder *taker) {
    struct holder *giver = board->after[slot];
    int start = slot;
    for (; slot >= 0 && slot < SLOT_COUNT && board->after[slot] == giver; slot += step) {
        if (giver->surplus <= 0 || taker->surplus >= 0) break;
        board->after[slot] = taker;
        giver->surplus--;
        taker->surplus++;
    }
    return slot != start;
}

/* Moving the border between two neighbours makes no new range. */
static bool shift_borders(struct board *board) {
    bool has_shifted = false;
    for (int slot = 1; slot < SLOT_COUNT; slot++)
        has_shifted |= hand_over(board, slot, +1, board->after[slot - 1]) ||
                       hand_over(board, slot - 1, -1, board->after[slot]);
    return has_shifted;
}

/* The last slot of the shortest range whose holder has too many. Giving that away tidies most. */
static int end_of_shortest_spare(const struct board *board) {
    int end = 0, shortest = SLOT_COUNT + 1;
    for (int first = 0, slot = 0; slot < SLOT_COUNT; slot++) {
        if (slot + 1 < SLOT_COUNT && board->after[slot + 1] == board->after[slot]) continue;
        if (board->after[slot]->surplus > 0 && slot - first < shortest)
            end = slot, shortest = slot - first;
        first = slot + 1;
    }
    return end;
}

static struct holder *neediest(holder_vector *holders) {
    struct holder *best = holders->items;
    for (size_t i = 1; i < holders->count; i++)
        if (holders->items[i].surplus < best->surplus) best = &holders->items[i];
    return best;
}

static range_vector *slots_between(transfer_vector *transfers, struct node *source,
                                   struct node *target) {
    size_t i = 0;
    while (i < transfers->count &&
           (transfers->items[i].source != source || transfers->items[i].target != target))
        i++;
    if (i == transfers->count) VECTOR_PUSH(transfers, (struct transfer){source, target});
    return &transfers->items[i].slots;
}

static void lay_out(struct board *board, struct holder *holder) {
    for (size_t i = 0; i < holder->slots->count; i++)
        for (int slot = holder->slots->items[i].first; slot <= holder->slots->items[i].last; slot++)
            board->before[slot] = board->after[slot] = holder;
}

transfer_vector balance_plan(holder_vector *holders) {
    struct board *board = memory_alloc_zeroed(sizeof *board);
    for (size_t i = 0; i < holders->count; i++) lay_out(board, &holders->items[i]);
    while (shift_borders(board) ||
           hand_over(board, end_of_shortest_spare(board), -1, neediest(holders)))
        continue;

    transfer_vector transfers = {0};
    for (int slot = 0; slot < SLOT_COUNT; slot++) {
        struct node *source = board->before[slot]->node, *target = board->after[slot]->node;
        if (source != target)
            ranges_add(slots_between(&transfers, source, target), (struct range){slot, slot});
    }
    memory_free(board);
    return transfers;
}
