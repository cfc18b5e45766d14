/* rebalance: gives each master its share of the slots, by one atomic move at a time. */
#include <math.h>
#include <stdlib.h>

#include "cli/cluster/actions.h"
#include "cli/cluster/report.h"
#include "cli/cluster/task.h"
#include "cli/terminal/console.h"
#include "text/number.h"

/* Weighing */

/* A weight may name its master by the start of its ID. */
static struct holder *find_holder(holder_vector *holders, struct slice start) {
    struct holder *found = NULL;
    size_t matches = 0;
    for (size_t i = 0; i < holders->count; i++)
        if (word_starts_with(node_self(holders->items[i].node)->id, start))
            found = &holders->items[i], matches++;
    if (matches == 1) return found;
    console_complain("%s has an ID that starts with '%.*s'",
                     matches ? "More than one master" : "No master", SLICE_ARGS(start));
    return NULL;
}

static bool take_weight(holder_vector *holders, struct slice pair, bool uses_empty_masters) {
    struct slice number = pair, id = slice_split(&number, '=');
    double weight;
    if (!number_parse_double(number, &weight) || weight < 0)
        return console_complain("--cluster-weight needs ID=WEIGHT, with a weight of 0 or more, not "
                                "'%.*s'",
                                SLICE_ARGS(pair));
    struct holder *holder = find_holder(holders, id);
    if (!holder) return false;
    if (holder->slots->count || uses_empty_masters)
        holder->weight = weight;
    else if (weight > 0)
        console_note("Warning: %s gets no slots without --cluster-use-empty-masters.",
                     node_name(holder->node));
    return true;
}

static bool weigh(holder_vector *holders, const struct roster *roster,
                  const struct cluster_options *options) {
    for (size_t i = 0; i < roster->nodes.count; i++) {
        const struct member *self = node_self(roster->nodes.items[i]);
        bool takes_part = self->slots.count || options->uses_empty_masters;
        if (!self->is_replica || self->slots.count)
            VECTOR_PUSH(holders, (struct holder){roster->nodes.items[i], &self->slots, takes_part});
    }
    for (size_t i = 0; i < options->weights.count; i++)
        if (!take_weight(holders, options->weights.items[i], options->uses_empty_masters))
            return false;
    double total = 0;
    for (size_t i = 0; i < holders->count; i++) total += holders->items[i].weight;
    if (total == 0 || isinf(total))
        return console_complain("The weights must add up to a finite number above 0");
    balance_weigh(holders);
    return true;
}

/* A master that is to be emptied must be, whatever the threshold. */
static bool is_within(const holder_vector *holders, double percent) {
    for (size_t i = 0; i < holders->count; i++) {
        const struct holder *holder = &holders->items[i];
        int slots = ranges_count_slots(holder->slots);
        if (!holder->surplus) continue;
        if (!slots || holder->surplus == slots || 100.0 * abs(holder->surplus) / slots > percent)
            return false;
    }
    return true;
}

/* Moving */

static void print_transfer(const struct transfer *transfer) {
    console_print("Moving %d slots from %s to %s\n   slots:", ranges_count_slots(&transfer->slots),
                  node_name(transfer->source), node_name(transfer->target));
    ranges_print(&transfer->slots);
    console_print("\n");
    console_flush();
}

/* A source that has yet to hear that its last task is over would refuse the next. */
static bool carry_out(const transfer_vector *transfers, struct roster *roster, bool simulates) {
    struct gauge gauge = {0};
    for (size_t i = 0; i < transfers->count; i++)
        gauge.all_slots += ranges_count_slots(&transfers->items[i].slots);
    for (size_t i = 0; i < transfers->count; i++) {
        print_transfer(&transfers->items[i]);
        if (simulates) continue;
        if (!task_run(&transfers->items[i], &gauge) || !roster_await_agreement(roster))
            return false;
    }
    console_print(simulates ? "[OK] %d slots would move.\n" : "[OK] %d slots moved.\n",
                  gauge.all_slots);
    return true;
}

static bool even_out(holder_vector *holders, struct roster *roster,
                     const struct cluster_options *options) {
    if (is_within(holders, options->threshold_percent)) {
        console_print("*** No rebalancing needed! All nodes are within the %.2f%% threshold.\n",
                      options->threshold_percent);
        return true;
    }
    transfer_vector transfers = balance_plan(holders);
    bool is_done = carry_out(&transfers, roster, options->simulates);
    for (size_t i = 0; i < transfers.count; i++) VECTOR_FREE(&transfers.items[i].slots);
    VECTOR_FREE(&transfers);
    return is_done;
}

bool action_rebalance(struct roster *roster, const struct options *options) {
    if (!report_health(roster)) return console_complain("Mend the cluster before rebalancing.");
    holder_vector holders = {0};
    bool is_done =
        weigh(&holders, roster, &options->cluster) && even_out(&holders, roster, &options->cluster);
    VECTOR_FREE(&holders);
    return is_done;
}
