/* node.h: a connection to one node of a cluster, and what that node last said of the cluster.
 * Contract:  a call that fails has printed an error, which names the node.
 * Ownership: the caller frees answers. What comes from the view lasts until the next refresh. */
#pragma once
#include "cli/cluster/view.h"
#include "cli/connection/session.h"
#include "cli/interface/options.h"

struct node;

/* Each signs in as the options say, and reads the node's view. NULL on failure. */
struct node *node_open(struct slice host, int64_t port, const struct options *options);
struct node *node_open_address(struct slice address, const struct options *options);
void node_close(struct node *node); /* Takes NULL. */

const char *node_name(const struct node *node); /* Its host and port. */
struct slice node_ip(const struct node *node);  /* The address at which it answered. */
const struct view *node_view(const struct node *node);
const struct member *node_self(const struct node *node);
bool node_refresh(struct node *node);

void node_send(struct node *node, struct phrase command);
bool node_has_answer(struct node *node);        /* Does not wait. */
struct answer *node_receive(struct node *node); /* It may be an error. NULL on failure. */
bool node_accepted(const struct node *node, struct phrase command, const struct answer *answer);

/* These send a command and wait for the answer. An error from the node is a failure too. */
struct answer *node_ask(struct node *node, struct phrase command);
bool node_tell(struct node *node, struct phrase command);
bool node_ask_int(struct node *node, struct phrase command, int64_t *number);
struct answer *node_ask_with_ranges(struct node *node, struct phrase start,
                                    const range_vector *ranges);

bool node_check_unused(struct node *node); /* It must have no keys, and know no other node. */
bool node_meet(struct node *node, const struct node *other);
bool node_replicate(struct node *node, const struct node *master);
