#include "cli/cluster/roster.h"

#include "base/clock.h"
#include "cli/terminal/console.h"
#include "cli/terminal/interrupt.h"

enum { PATIENCE_SECONDS = 60, POLL_US = 50000 };

static struct node *reach(const struct member *member, const struct options *options) {
    struct node *node = member->host.size ? node_open(member->host, member->port, options) : NULL;
    if (node && slice_equal(node_self(node)->id, member->id)) return node;
    console_note("Leaving out node %.*s: %s.", SLICE_ARGS(member->id),
                 node ? "another has its address" : "it cannot be reached");
    node_close(node);
    return NULL;
}

bool roster_discover(struct roster *roster, struct node *first, const struct options *options) {
    if (!first) return false;
    VECTOR_PUSH(&roster->nodes, first);
    const struct view *view = node_view(first);
    for (size_t i = 0; i < view->members.count; i++) {
        const struct member *member = &view->members.items[i];
        struct node *node =
            member == view->self || member->is_joining ? NULL : reach(member, options);
        if (node) VECTOR_PUSH(&roster->nodes, node);
    }
    return true;
}

void roster_free(struct roster *roster) {
    for (size_t i = 0; i < roster->nodes.count; i++) node_close(roster->nodes.items[i]);
    VECTOR_FREE(&roster->nodes);
}

/* Finding */

struct node *roster_find(const struct roster *roster, struct slice id) {
    for (size_t i = 0; i < roster->nodes.count; i++)
        if (slice_equal(node_self(roster->nodes.items[i])->id, id)) return roster->nodes.items[i];
    return NULL;
}

size_t roster_count_replicas(const struct roster *roster, const struct node *master) {
    size_t count = 0;
    for (size_t i = 0; i < roster->nodes.count; i++)
        count += slice_equal(node_self(roster->nodes.items[i])->master_id, node_self(master)->id);
    return count;
}

struct node *roster_choose_master(const struct roster *roster, const struct node *replica) {
    struct node *best = NULL;
    size_t best_rank = SIZE_MAX;
    for (size_t i = 0; i < roster->nodes.count; i++) {
        struct node *node = roster->nodes.items[i];
        if (node == replica || node_self(node)->is_replica ||
            slice_equal(node_self(node)->id, node_self(replica)->master_id))
            continue;
        bool shares_host = slice_equal(node_ip(node), node_ip(replica));
        size_t rank = 2 * roster_count_replicas(roster, node) + shares_host;
        if (rank < best_rank) best = node, best_rank = rank;
    }
    return best;
}

/* Agreeing */

/* Compares what a node says of itself with what another has `seen` of it, which may be NULL. */
typedef bool likeness(const struct member *self, const struct member *seen);

static bool has_same_slots(const struct member *self, const struct member *seen) {
    return seen ? ranges_equal(&self->slots, &seen->slots) : !self->slots.count;
}

static bool is_same(const struct member *self, const struct member *seen) {
    return seen && !seen->is_joining && slice_equal(self->master_id, seen->master_id) &&
           has_same_slots(self, seen);
}

static bool sees_all(const struct roster *roster, const struct node *node, likeness *is_alike) {
    for (size_t i = 0; i < roster->nodes.count; i++) {
        const struct member *other = node_self(roster->nodes.items[i]);
        if (!is_alike(other, view_find(node_view(node), other->id))) return false;
    }
    return true;
}

bool roster_agrees_on_slots(const struct roster *roster) {
    for (size_t i = 0; i < roster->nodes.count; i++)
        if (!sees_all(roster, roster->nodes.items[i], has_same_slots)) return false;
    return true;
}

/* Waiting */

typedef bool readiness(const struct roster *roster, struct node *node);

static bool agrees(const struct roster *roster, struct node *node) {
    return sees_all(roster, node, is_same);
}

static bool serves(const struct roster *roster, struct node *node) {
    node_send(node, PHRASE(S("CLUSTER"), S("INFO")));
    struct answer *info = node_receive(node);
    bool is_ok = info && slice_is(answer_info_field(info, "cluster_state"), "ok");
    answer_free(info);
    return is_ok;
}

static bool await(struct roster *roster, readiness *is_ready, const char *goal) {
    int64_t deadline_ms = clock_steady_ms() + PATIENCE_SECONDS * 1000;
    for (struct node **nodes = roster->nodes.items;; interrupt_sleep(POLL_US)) {
        size_t ready = 0;
        for (size_t i = 0; i < roster->nodes.count; i++)
            if (!node_refresh(nodes[i])) return false;
        while (ready < roster->nodes.count && is_ready(roster, nodes[ready])) ready++;
        if (ready == roster->nodes.count) return true;
        if (clock_steady_ms() > deadline_ms)
            return console_complain("After %d seconds, %s still does not %s. Can the nodes reach "
                                    "each other?",
                                    PATIENCE_SECONDS, node_name(nodes[ready]), goal);
        console_progress("Waiting for %s to %s", node_name(nodes[ready]), goal);
    }
}

bool roster_await_agreement(struct roster *roster) {
    return await(roster, agrees, "agree with the others");
}

bool roster_await_service(struct roster *roster) { return await(roster, serves, "serve"); }
