#include "cluster/failover/copy.h"

#include "base/clock.h"
#include "replication/replica/upstream.h"
#include "replication/state/backlog.h"
#include "replication/state/history.h"
#include "settings/settings.h"

enum { LEAST_VALIDITY_MS = 10 * 1000 };

static _Atomic int64_t validity_factor = 10; /* A setting. */

/* Each is a value of history_adoptions, or 0. */
static uint64_t intact_in, goal_in;
static int64_t goal_offset, fed_ms, unfed_for_ms;

bool copy_is_intact(void) { return history_is_valid() && intact_in == history_adoptions(); }
bool copy_is_linked(void) { return upstream_status().state == LINK_UP; }

bool copy_may_be_of_any_age(void) { return !validity_factor && !is_lossless(); }

bool copy_is_stale(void) {
    return validity_factor && !is_lossless() &&
           unfed_for_ms > silence_limit_ms() * validity_factor + LEAST_VALIDITY_MS;
}

void copy_take_ping(struct report report) {
    ASSERT(members_are_locked());
    uint64_t adoptions = history_adoptions();
    bool is_linked = copy_is_linked();
    if (is_linked) fed_ms = clock_boot_ms();
    unfed_for_ms = clock_boot_ms() - fed_ms;
    if (!is_linked || report.flags & IS_AILING) return;
    if (goal_in != adoptions) goal_in = adoptions, goal_offset = report.offset;
    if (backlog_end() >= goal_offset) intact_in = adoptions;
}

void copy_note_intact(bool is_intact) {
    ASSERT(members_are_locked());
    intact_in = is_intact ? history_adoptions() : 0;
    goal_in = 0;
    fed_ms = clock_boot_ms();
    unfed_for_ms = 0;
}

// clang-format off
const struct setting copy_settings[] = {
    {"cluster-replica-validity-factor", SETTING_INT, &validity_factor, 0, INT32_MAX,
     .alias = "cluster-slave-validity-factor",
     .summary = "A replica does not take over once it has gone unfed for this many node timeouts "
                "and 10 s. With 0 and not lossless, any with keys does, even if it is not eligible."},
    {0},
};
// clang-format on
