#include "cli/cluster/manager.h"

#include "cli/cluster/actions.h"
#include "cli/cluster/report.h"
#include "cli/terminal/console.h"

static bool action_info(struct roster *roster, const struct options *options) {
    return report_totals(roster);
}

static bool action_check(struct roster *roster, const struct options *options) {
    if (!report_totals(roster)) return false;
    report_members(roster);
    bool is_well = report_health(roster);
    return (!options->cluster.searches_owners || report_stray_keys(roster)) && is_well;
}

/* Which of the arguments say where the cluster is. */
enum entrance { NONE_OF_MANY, THE_ONLY, FIRST_OF_TWO, SECOND_OF_TWO };

static const struct usage {
    const char *name, *arguments, *summary;
    action *run;
    enum entrance entrance;
} usages[] = {
    {"create", "HOST:PORT...", "Make a cluster of empty nodes.", action_create, NONE_OF_MANY},
    {"check", "HOST:PORT", "List the nodes, and look for faults.", action_check, THE_ONLY},
    {"info", "HOST:PORT", "Count each master's keys, slots and replicas.", action_info, THE_ONLY},
    {"add-node", "NEW_HOST:PORT HOST:PORT", "Add an empty node.", action_add_node, SECOND_OF_TWO},
    {"del-node", "HOST:PORT ID", "Remove a node that has no slots.", action_del_node, FIRST_OF_TWO},
    {"rebalance", "HOST:PORT", "Share out the slots, with atomic moves.", action_rebalance,
     THE_ONLY},
};

static void print_help(void) {
    enum { COLUMN = 34 };
    console_print("Usage: cinnabar-cli --cluster ACTION ARGUMENT... [OPTION...]\n\nActions:\n");
    for (const struct usage *usage = usages; usage < usages + COUNT_OF(usages); usage++)
        console_print("  %s %-*s%s\n", usage->name, COLUMN - (int)strlen(usage->name),
                      usage->arguments, usage->summary);
    console_print("\nHOST:PORT is any working node. Where it is the only argument, HOST PORT will "
                  "do too.\n\nOptions:\n");
    options_print_cluster_help();
    console_print("\nUse redis-cli for fix, reshard, call, set-timeout, import and backup.\n");
}

static bool fits(enum entrance entrance, size_t count) {
    return entrance == NONE_OF_MANY ? count > 0
                                    : count == 2 || (count == 1 && entrance == THE_ONLY);
}

static bool enter(struct roster *roster, enum entrance entrance, const struct options *options) {
    if (entrance == NONE_OF_MANY) return true;
    const slice_vector *arguments = &options->cluster.arguments;
    struct buffer address = {0};
    buffer_append(&address, arguments->items[entrance == SECOND_OF_TWO]);
    if (entrance == THE_ONLY && arguments->count == 2)
        buffer_printf(&address, ":%.*s", SLICE_ARGS(arguments->items[1]));
    struct node *first = node_open_address(buffer_slice(&address), options);
    buffer_free(&address);
    return roster_discover(roster, first, options);
}

static bool run(const struct usage *usage, const struct options *options) {
    if (!fits(usage->entrance, options->cluster.arguments.count))
        return console_complain("--cluster %s takes %s", usage->name, usage->arguments);
    struct roster roster = {0};
    bool is_good = enter(&roster, usage->entrance, options) && usage->run(&roster, options);
    roster_free(&roster);
    return is_good;
}

bool manager_run(const struct options *options) {
    struct slice name = slice_of(options->cluster.action);
    if (slice_is(name, "help")) return print_help(), false; /* redis-cli's status is 1 too. */
    for (const struct usage *usage = usages; usage < usages + COUNT_OF(usages); usage++)
        if (slice_is(name, usage->name)) return run(usage, options);
    return console_complain("Unknown action '%s'. --cluster help lists them.", name.data);
}
