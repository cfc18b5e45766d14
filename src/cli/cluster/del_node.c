/* del-node: takes a node that has no slots out of its cluster, and leaves it running alone. */
#include "cli/cluster/actions.h"
#include "cli/terminal/console.h"

static bool hand_over_replicas(struct roster *roster, const struct node *leaver) {
    for (size_t i = 0; i < roster->nodes.count; i++) {
        struct node *node = roster->nodes.items[i];
        if (!slice_equal(node_self(node)->master_id, node_self(leaver)->id)) continue;
        const struct node *master = roster_choose_master(roster, node);
        if (!master) return console_complain("No other master can take %s", node_name(node));
        console_print(">>> Making %s a replica of %s\n", node_name(node), node_name(master));
        if (!node_replicate(node, master) || !node_refresh(node)) return false;
    }
    return true;
}

/* Redis's nodes tell each other whom they forget, and then refuse to forget the same node again. */
static bool forget(struct node *node, struct slice id) {
    struct phrase command = PHRASE(S("CLUSTER"), S("FORGET"), id);
    node_send(node, command);
    struct answer *answer = node_receive(node);
    bool is_forgotten = answer && (slice_starts_with(answer->text, S("ERR Unknown node")) ||
                                   node_accepted(node, command, answer));
    answer_free(answer);
    return is_forgotten;
}

bool action_del_node(struct roster *roster, const struct options *options) {
    struct slice id = options->cluster.arguments.items[1];
    struct node *leaver = roster_find(roster, id);
    if (!leaver && view_find(node_view(roster->nodes.items[0]), id))
        return console_complain("Node %.*s cannot be reached, so it cannot be reset. If it is gone "
                                "for good, send CLUSTER FORGET to the others.",
                                SLICE_ARGS(id));
    if (!leaver) return console_complain("No node has the ID '%.*s'", SLICE_ARGS(id));
    if (node_self(leaver)->slots.count)
        return console_complain("%s still has slots. To move them, rebalance with --cluster-weight "
                                "%.*s=0",
                                node_name(leaver), SLICE_ARGS(id));
    if (!hand_over_replicas(roster, leaver)) return false;
    for (size_t i = 0; i < roster->nodes.count; i++)
        if (roster->nodes.items[i] != leaver && !forget(roster->nodes.items[i], id)) return false;
    if (!node_tell(leaver, PHRASE(S("CLUSTER"), S("RESET"), S("SOFT")))) return false;
    console_print("[OK] %s has left the cluster.\n", node_name(leaver));
    return true;
}
