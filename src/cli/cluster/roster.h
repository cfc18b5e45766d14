/* roster.h: the nodes of a cluster that can be reached. It owns them, and starts zeroed. */
#pragma once
#include "cli/cluster/node.h"

struct roster {
    VECTOR(struct node *) nodes;
};

/* Takes `first`, which may be NULL for a failure, and connects to each node that it knows. Those
 * that do not answer are left out, with a note. */
bool roster_discover(struct roster *roster, struct node *first, const struct options *options);
void roster_free(struct roster *roster);

struct node *roster_find(const struct roster *roster, struct slice id); /* Or NULL. */
size_t roster_count_replicas(const struct roster *roster, const struct node *master);

/* The master with the fewest replicas, on another host than `replica` if there is a choice. It is
 * neither `replica` nor its present master, and may be NULL. */
struct node *roster_choose_master(const struct roster *roster, const struct node *replica);

/* Whether each node sees every other's slots as that one does itself. */
bool roster_agrees_on_slots(const struct roster *roster);

/* Each refreshes the nodes until that holds, and complains if it takes too long. */
bool roster_await_agreement(struct roster *roster); /* On members, their roles and their slots. */
bool roster_await_service(struct roster *roster);   /* Each reports cluster_state:ok. */
