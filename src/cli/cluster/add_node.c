/* add-node: brings an empty node into a cluster, as a master with no slots or as a replica. */
#include "cli/cluster/actions.h"
#include "cli/cluster/report.h"
#include "cli/terminal/console.h"

static bool check_no_functions(struct node *node) {
    struct answer *libraries = node_ask(node, PHRASE(S("FUNCTION"), S("LIST")));
    if (!libraries) return false;
    size_t count = libraries->parts.count;
    answer_free(libraries);
    return !count || console_complain("%s is not empty: it has functions", node_name(node));
}

/* Functions belong to no slot, so no later move would bring them. */
static bool copy_functions(struct node *from, struct node *to) {
    struct answer *dump = node_ask(from, PHRASE(S("FUNCTION"), S("DUMP")));
    bool is_copied = dump && node_tell(to, PHRASE(S("FUNCTION"), S("RESTORE"), dump->text));
    answer_free(dump);
    return is_copied;
}

static bool add_master(struct roster *roster, struct node *node) {
    struct node **owner = roster->nodes.items;
    while (!node_self(*owner)->slots.count) owner++; /* The slots are covered, so there is one. */
    if (!check_no_functions(node) || !copy_functions(*owner, node)) return false;
    if (node_meet(node, roster->nodes.items[0])) return roster_await_agreement(roster);
    node_tell(node, PHRASE(S("FUNCTION"), S("FLUSH"))); /* It is empty again, for another try. */
    return false;
}

static bool add_replica(struct roster *roster, struct node *node, const char *master_id) {
    const struct node *master =
        master_id ? roster_find(roster, slice_of(master_id)) : roster_choose_master(roster, node);
    if (!master || master == node || node_self(master)->is_replica)
        return console_complain("No master that can be reached has the ID '%s'",
                                master_id ? master_id : "");
    console_print(">>> Its master will be %s\n", node_name(master));
    console_flush();
    return node_meet(node, roster->nodes.items[0]) && roster_await_agreement(roster) &&
           node_replicate(node, master) && roster_await_agreement(roster);
}

bool action_add_node(struct roster *roster, const struct options *options) {
    const struct cluster_options *cluster = &options->cluster;
    if (!report_health(roster)) return console_complain("Mend the cluster before adding a node.");
    struct node *node = node_open_address(cluster->arguments.items[0], options);
    if (!node) return false;
    VECTOR_PUSH(&roster->nodes, node);
    if (!node_check_unused(node)) return false;
    if (node_self(node)->slots.count)
        return console_complain("%s is not empty: it has slots", node_name(node));
    if (cluster->master_id && !cluster->adds_replica)
        console_note("Warning: --cluster-master-id is ignored without --cluster-slave.");

    console_print(">>> Adding %s, whose ID is %.*s\n", node_name(node),
                  SLICE_ARGS(node_self(node)->id));
    console_flush();
    bool is_added = cluster->adds_replica ? add_replica(roster, node, cluster->master_id)
                                          : add_master(roster, node);
    if (is_added) console_print("[OK] New node added correctly.\n");
    return is_added;
}
