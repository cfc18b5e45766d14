/* view.h: the cluster as one node sees it, from its CLUSTER NODES. */
#pragma once
#include "cli/cluster/ranges.h"

/* The slices are printable ASCII, and last as long as the view. */
struct member {
    struct slice id, master_id; /* A master has an empty `master_id`. */
    struct slice host;          /* Empty if the node has yet to learn it. */
    int64_t port, bus_port, epoch;
    bool is_replica, is_joining;
    range_vector slots, importing, migrating;
};

struct view {
    char *text;
    VECTOR(struct member) members;
    const struct member *self;
};

/* Replaces the contents of `view`, which starts zeroed. Malformed text leaves it as it was. */
bool view_read(struct view *view, struct slice text);
void view_free(struct view *view);

const struct member *view_find(const struct view *view, struct slice id); /* Or NULL. */
