/* balance.h: each master's share of the slots, and the moves that would give it that. No I/O.
 * Contract: between them the holders own every slot once, and some weight is above zero. */
#pragma once
#include "cli/cluster/ranges.h"

struct node;

struct holder {
    struct node *node;
    const range_vector *slots;
    double weight;
    int surplus; /* What it has beyond its share, or below that if negative. */
};

/* All that passes between one pair of masters. */
struct transfer {
    struct node *source, *target;
    range_vector slots;
};

typedef VECTOR(struct holder) holder_vector;
typedef VECTOR(struct transfer) transfer_vector;

void balance_weigh(holder_vector *holders); /* Sets each surplus. */

/* Moves no more slots than the surpluses come to, and leaves few ranges. The caller frees. */
transfer_vector balance_plan(holder_vector *holders);
