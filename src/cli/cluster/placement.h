/* placement.h: which nodes of a new cluster are masters, and whose replicas the others are, so that
 * the loss of one host costs as little as it can. */
#pragma once
#include "base/slice.h"

struct node;

struct seat {
    struct node *node;
    struct slice host;
    size_t master; /* The index of its master's seat. A master's is its own. */
};

/* Reorders the seats so that the first `masters` are spread over the hosts, and shares the others
 * evenly among those. */
void placement_arrange(struct seat *seats, size_t count, size_t masters);
