#include "cli/cluster/report.h"

#include <inttypes.h>

#include "cli/terminal/console.h"
#include "text/number.h"

enum { SHORT_ID = 8 };

bool report_totals(struct roster *roster) {
    int64_t all_keys = 0;
    size_t masters = 0;
    for (size_t i = 0; i < roster->nodes.count; i++) {
        struct node *node = roster->nodes.items[i];
        const struct member *self = node_self(node);
        int64_t keys;
        if (self->is_replica) continue;
        if (!node_ask_int(node, PHRASE(S("DBSIZE")), &keys)) return false;
        console_print("%s (%.*s...) -> %" PRId64 " keys | %d slots | %zu slaves.\n",
                      node_name(node), SLICE_ARGS(slice_head(self->id, SHORT_ID)), keys,
                      ranges_count_slots(&self->slots), roster_count_replicas(roster, node));
        all_keys += keys;
        masters++;
    }
    console_print("[OK] %" PRId64 " keys in %zu masters.\n%.2f keys per slot on average.\n",
                  all_keys, masters, (double)all_keys / SLOT_COUNT);
    return true;
}

void report_members(const struct roster *roster) {
    for (size_t i = 0; i < roster->nodes.count; i++) {
        const struct node *node = roster->nodes.items[i];
        const struct member *self = node_self(node);
        console_print("%c: %.*s %s\n   slots:", self->is_replica ? 'S' : 'M', SLICE_ARGS(self->id),
                      node_name(node));
        ranges_print(&self->slots);
        console_print(" (%d slots) %s\n", ranges_count_slots(&self->slots),
                      self->is_replica ? "slave" : "master");
        size_t replicas = roster_count_replicas(roster, node);
        if (self->is_replica) console_print("   replicates %.*s\n", SLICE_ARGS(self->master_id));
        if (replicas) console_print("   %zu additional replica(s)\n", replicas);
    }
}

/* Faults */

static void mark(bool marks[SLOT_COUNT], const range_vector *ranges) {
    for (size_t i = 0; i < ranges->count; i++)
        for (int slot = ranges->items[i].first; slot <= ranges->items[i].last; slot++)
            marks[slot] = true;
}

static bool check_agreement(const struct roster *roster) {
    bool agree = roster_agrees_on_slots(roster);
    console_print(agree ? "[OK] All nodes agree about slots configuration.\n"
                        : "[ERR] Nodes don't agree about configuration!\n");
    return agree;
}

static bool check_closed(const struct node *node, const range_vector *open, const char *state) {
    if (!open->count) return true;
    console_print("[WARNING] Node %s has slots in %s state ", node_name(node), state);
    const char *separator = "";
    for (size_t i = 0; i < open->count; i++)
        for (int slot = open->items[i].first; slot <= open->items[i].last; slot++, separator = ",")
            console_print("%s%d", separator, slot);
    console_print(".\n");
    return false;
}

static bool check_coverage(const struct roster *roster) {
    bool is_covered[SLOT_COUNT] = {0};
    for (size_t i = 0; i < roster->nodes.count; i++)
        mark(is_covered, &node_self(roster->nodes.items[i])->slots);
    range_vector holes = {0};
    for (int slot = 0; slot < SLOT_COUNT; slot++)
        if (!is_covered[slot]) ranges_add(&holes, (struct range){slot, slot});
    if (!holes.count) return console_print("[OK] All %d slots covered.\n", SLOT_COUNT), true;
    console_print("[ERR] Not all %d slots are covered by nodes.\n   missing:", SLOT_COUNT);
    ranges_print(&holes);
    console_print("\n");
    VECTOR_FREE(&holes);
    return false;
}

bool report_health(const struct roster *roster) {
    bool is_well = check_agreement(roster);
    for (size_t i = 0; i < roster->nodes.count; i++) {
        const struct node *node = roster->nodes.items[i];
        is_well &= check_closed(node, &node_self(node)->importing, "importing");
        is_well &= check_closed(node, &node_self(node)->migrating, "migrating");
    }
    return check_coverage(roster) && is_well;
}

/* Sends all the questions before it reads an answer, since there are thousands. */
static bool find_strays(struct node *node, range_vector *strays) {
    bool is_owned[SLOT_COUNT] = {0};
    mark(is_owned, &node_self(node)->slots);
    for (int slot = 0; slot < SLOT_COUNT; slot++)
        if (!is_owned[slot])
            node_send(node, PHRASE(S("CLUSTER"), S("COUNTKEYSINSLOT"), INT_SLICE(slot)));
    for (int slot = 0; slot < SLOT_COUNT; slot++) {
        if (is_owned[slot]) continue;
        struct answer *keys = node_receive(node);
        if (!keys || !node_accepted(node, PHRASE(S("CLUSTER"), S("COUNTKEYSINSLOT")), keys))
            return answer_free(keys), false;
        if (answer_int(keys)) ranges_add(strays, (struct range){slot, slot});
        answer_free(keys);
    }
    return true;
}

bool report_stray_keys(struct roster *roster) {
    bool is_well = true;
    for (size_t i = 0; i < roster->nodes.count; i++) {
        struct node *node = roster->nodes.items[i];
        range_vector strays = {0};
        is_well &= node_self(node)->is_replica || (find_strays(node, &strays) && !strays.count);
        if (strays.count) {
            console_print("[ERR] Multiple owners: %s has keys in others' slots ", node_name(node));
            ranges_print(&strays);
            console_print(".\n");
        }
        VECTOR_FREE(&strays);
    }
    if (is_well) console_print("[OK] No multiple owners found.\n");
    return is_well;
}
