/* create: makes a cluster of empty nodes. */
#include <inttypes.h>
#include <stdio.h>

#include "cli/cluster/actions.h"
#include "cli/cluster/placement.h"
#include "cli/cluster/report.h"
#include "cli/terminal/console.h"
#include "text/number.h"

enum { FEWEST_MASTERS = 3 };

struct plan {
    VECTOR(struct seat) seats; /* The masters come first. */
    size_t masters;
};

static int first_slot(const struct plan *plan, size_t master) {
    return (int)((master * SLOT_COUNT + plan->masters / 2) / plan->masters);
}

static struct range share_of(const struct plan *plan, size_t master) {
    return (struct range){first_slot(plan, master), first_slot(plan, master + 1) - 1};
}

/* Planning */

static bool enlist(struct roster *roster, struct slice address, const struct options *options) {
    struct node *node = node_open_address(address, options);
    if (!node) return false;
    const struct node *twin = roster_find(roster, node_self(node)->id);
    VECTOR_PUSH(&roster->nodes, node);
    if (twin) return console_complain("%s and %s are one node", node_name(twin), node_name(node));
    return node_check_unused(node);
}

/* A master may have its share already, so that a create that failed at MEET can be run again. */
static bool check_slots(const struct plan *plan, size_t index) {
    const struct node *node = plan->seats.items[index].node;
    const range_vector *slots = &node_self(node)->slots;
    struct range share = share_of(plan, index);
    return !slots->count || ranges_equal(slots, &(range_vector){&share, 1}) ||
           console_complain("%s is not empty: it has slots. CLUSTER RESET frees them.",
                            node_name(node));
}

static bool draw_up(struct plan *plan, struct roster *roster, const struct options *options) {
    const slice_vector *addresses = &options->cluster.arguments;
    int64_t shard_size = options->cluster.replicas + 1;
    plan->masters = MIN(addresses->count / (size_t)shard_size, SLOT_COUNT);
    if (plan->masters < FEWEST_MASTERS)
        return console_complain("A cluster needs %d masters. With %" PRId64 " replicas each, that "
                                "takes %" PRId64 " nodes, not %zu.",
                                FEWEST_MASTERS, shard_size - 1, FEWEST_MASTERS * shard_size,
                                addresses->count);
    for (size_t i = 0; i < addresses->count; i++) {
        if (!enlist(roster, addresses->items[i], options)) return false;
        struct node *node = roster->nodes.items[i];
        VECTOR_PUSH(&plan->seats, (struct seat){node, node_ip(node)});
    }
    placement_arrange(plan->seats.items, plan->seats.count, plan->masters);
    for (size_t i = 0; i < plan->seats.count; i++)
        if (!check_slots(plan, i)) return false;
    return true;
}

static void print_plan(const struct plan *plan) {
    const struct seat *seats = plan->seats.items;
    size_t beside_master = 0;
    for (size_t master = 0; master < plan->masters; master++) {
        struct range share = share_of(plan, master);
        console_print("Master %s gets slots %d-%d\n", node_name(seats[master].node), share.first,
                      share.last);
        for (size_t i = plan->masters; i < plan->seats.count; i++) {
            if (seats[i].master != master) continue;
            console_print("   replica %s\n", node_name(seats[i].node));
            beside_master += slice_equal(seats[i].host, seats[master].host);
        }
    }
    if (beside_master)
        console_print("[WARNING] Replicas on the same host as their master: %zu.\n", beside_master);
}

static bool is_confirmed(void) {
    char line[sizeof "yes\r\n"] = "";
    console_print("Create this cluster? (type 'yes' to accept): ");
    console_flush();
    if (fgets(line, sizeof line, stdin)) line[strcspn(line, "\r\n")] = '\0';
    return strcmp(line, "yes") == 0;
}

/* Building */

/* Distinct epochs spare Redis's nodes from settling a tie. An epoch can be set only once. */
static bool prepare(const struct plan *plan, size_t index) {
    struct node *node = plan->seats.items[index].node;
    struct range share = share_of(plan, index);
    struct phrase add_slots =
        PHRASE(S("CLUSTER"), S("ADDSLOTSRANGE"), INT_SLICE(share.first), INT_SLICE(share.last));
    if (index < plan->masters && !node_self(node)->slots.count && !node_tell(node, add_slots))
        return false;
    return node_self(node)->epoch ||
           node_tell(node, PHRASE(S("CLUSTER"), S("SET-CONFIG-EPOCH"), UINT_SLICE(index + 1)));
}

static bool build(const struct plan *plan, struct roster *roster) {
    const struct seat *seats = plan->seats.items;
    console_print(">>> Joining %zu nodes\n", plan->seats.count);
    console_flush();
    for (size_t i = 0; i < plan->seats.count; i++)
        if (!prepare(plan, i)) return false;
    for (size_t i = 1; i < plan->seats.count; i++)
        if (!node_meet(seats[i].node, seats[0].node)) return false;
    if (!roster_await_agreement(roster)) return false;
    for (size_t i = plan->masters; i < plan->seats.count; i++)
        if (!node_replicate(seats[i].node, seats[seats[i].master].node)) return false;
    if (!roster_await_agreement(roster) || !roster_await_service(roster)) return false;
    report_members(roster);
    return report_health(roster);
}

/* Declining is no failure, as in redis-cli. */
bool action_create(struct roster *roster, const struct options *options) {
    struct plan plan = {0};
    bool is_good = draw_up(&plan, roster, options);
    if (is_good) {
        print_plan(&plan);
        if (options->cluster.is_confirmed || is_confirmed())
            is_good = build(&plan, roster);
        else
            console_note("Nothing was changed.");
    }
    VECTOR_FREE(&plan.seats);
    return is_good;
}
