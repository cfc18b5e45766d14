/* actions.h: the things that --cluster can be asked to do. Each says whether it succeeded. */
#pragma once
#include "cli/cluster/roster.h"

/* The roster holds the cluster that the arguments name, or nothing for `create`. */
typedef bool action(struct roster *roster, const struct options *options);

action action_create;
action action_add_node;
action action_del_node;
action action_rebalance;
