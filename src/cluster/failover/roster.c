#include "cluster/failover/roster.h"

#include "base/clock.h"
#include "base/log.h"
#include "cluster/sync/watcher.h"
#include "cluster/view/view.h"
#include "engine/exec/durability.h"
#include "replication/master/replicas.h"
#include "replication/state/backlog.h"
#include "sync/heartbeat.h"
#include "sync/pause_point.h"

enum { SHORTEST_LAG_MS = 400, WINDOWS_FOR_A_BID = 3 };

void roster_forgive_silence(void) {
    EACH_MEMBER (member) member->entry.sound_ms = member->entry.progress_ms = clock_boot_ms();
}

void roster_begin_term(void) {
    EACH_MEMBER (member) member->entry = (struct roster_entry){.acked_offset = -1};
    roster_forgive_silence();
}

/* Judging one replica */

static bool is_needed(const struct member *member) {
    return member->is_eligible || member->entry.listing != UNLISTED || clerk_doubts_earlier_life();
}

static int64_t lag_limit_ms(void) { return MAX(window_ms(), SHORTEST_LAG_MS); }

static bool is_lagging(const struct member *member) {
    return is_lossless() && clock_boot_ms() - member->entry.progress_ms > lag_limit_ms();
}

/* NULL if it is fit to be eligible. A silent one goes before its promise runs out, so that no
 * client waits. One that bids is kept for longer: if dropped, it would no longer fence this master.
 */
static const char *fault_of(const struct member *member) {
    int64_t patience_ms =
        member_says(member, IS_BIDDING) ? WINDOWS_FOR_A_BID * window_ms() : window_ms() / 2;
    if (member->is_gone) return "its port refuses connections";
    if (is_lagging(member)) return "it does not keep up";
    if (clock_boot_ms() - member->entry.sound_ms <= patience_ms) return NULL;
    return member_says(member, 0) && !(member->report.flags & IS_INTACT)
               ? "its data is not complete"
               : "it gives no promise";
}

/* Whether it has reached, soon enough, an offset at which the master was. */
static bool has_come_near(struct member *member) {
    struct roster_entry *entry = &member->entry;
    bool has_reached = member->report.offset >= entry->goal_offset;
    if (entry->goal_ms && !has_reached) return false;
    bool is_soon = !is_lossless() || clock_boot_ms() - entry->goal_ms <= window_ms() / 2;
    bool is_near = (entry->goal_ms && is_soon) || member->report.offset >= backlog_end();
    entry->goal_offset = backlog_end();
    entry->goal_ms = is_near ? 0 : clock_boot_ms();
    return is_near;
}

void roster_take_answer(struct member *member, int64_t ping_sent_ms) {
    if (!(member->report.flags & PROMISES)) return;
    member->entry.promised_until_ms = ping_sent_ms + member->report.window_ms;
    if (member->report.flags & IS_INTACT) member->entry.sound_ms = clock_boot_ms();
}

void roster_take_ack(struct member *member, int64_t offset) {
    if (offset != member->entry.acked_offset) member->entry.progress_ms = clock_boot_ms();
    member->entry.acked_offset = offset;
}

struct backing roster_backing(void) {
    ASSERT(members_are_locked());
    struct backing backing = {INT64_MAX, INT64_MAX};
    EACH_MEMBER (member) {
        if (!is_needed(member)) continue;
        backing.until_ms = MIN(backing.until_ms, member->entry.promised_until_ms);
        backing.covered_offset = MIN(backing.covered_offset, member->entry.acked_offset);
        backing.is_stuck |= is_lagging(member);
        backing.eligible += member->is_eligible;
    }
    if (is_lossless() && backing.eligible < replicas_required()) backing.until_ms = 0;
    return backing;
}

/* Changing the list */

/* nodes.conf must know of it, or after a restart without etcd its promise would not be missed. */
static bool may_be_listed(const struct member *member) {
    return !member->is_eligible && member->entry.listing != UNLISTED && !fault_of(member) &&
           (!is_lossless() || member->entry.acked_offset >= member->entry.goal_offset) &&
           view_saved_version() >= member->joined_version;
}

static bool may_be_dropped(const struct member *member, int64_t eligible) {
    return member->is_eligible && fault_of(member) &&
           (!is_lossless() || eligible > replicas_required());
}

static void edit_list(struct cluster_map *map, void *notes, struct buffer *error) {
    ((struct buffer *)notes)->size = 0;
    members_lock();
    bool is_current =
        i_am_master(map) && am_master() && map->head.version == own_group.latest_version;
    int64_t eligible = roster_backing().eligible;
    EACH_MEMBER (member) {
        struct node *node = is_current ? node_named(map, member->id) : NULL;
        const struct description *at = &member->description;
        if (node && may_be_listed(member)) {
            member->entry.listing = PROPOSED;
            node->is_eligible = true;
            buffer_printf(notes, "Replica %s:%d is now eligible to take over%s\n", at->ip, at->port,
                          is_lossless() && !member_says(member, IS_LOSSLESS)
                              ? ", but lacks cluster-lossless"
                              : "");
        } else if (node && may_be_dropped(member, eligible)) {
            eligible--;
            node->is_eligible = false;
            buffer_printf(notes, "Replica %s:%d is no longer eligible to take over: %s\n", at->ip,
                          at->port, fault_of(member) ?: "it was late");
        }
    }
    members_unlock();
    PAUSE_POINT("roster", "edited");
}

static void change_list(struct db *db, struct buffer *error) {
    struct buffer notes = {0};
    if (clerk_change(db, edit_list, &notes, error) == CHANGE_MADE)
        for (struct slice rest = buffer_slice(&notes); rest.size;) {
            struct slice note = slice_split(&rest, '\n');
            log_write(LOG_NOTICE, "%.*s", SLICE_ARGS(note));
        }
    buffer_free(&notes);
}

/* The goal is read after the fence has changed, so it covers every reply that did not wait. */
static void advance_listing(struct member *member, void (*update_fence)(void)) {
    struct roster_entry *entry = &member->entry;
    if (entry->listing == PROPOSED && (!clerk_is_idle() || clerk_has_doubt())) return;
    bool is_wanted = !member->is_eligible && !fault_of(member) && watcher_is_in_touch(NULL) &&
                     member_says(member, IS_INTACT | IS_LINKED) &&
                     entry->promised_until_ms > clock_boot_ms();
    if (!is_wanted) {
        entry->listing = UNLISTED;
        entry->goal_ms = 0;
    } else if (entry->listing == UNLISTED && has_come_near(member)) {
        entry->listing = AWAITED;
        update_fence();
        entry->goal_offset = durability_positions().in_stream;
    }
}

/* Workers that stand still neither feed a replica nor read its acknowledgements. */
clerk_job *roster_review(void (*update_fence)(void)) {
    ASSERT(members_are_locked() && am_master());
    bool are_workers_slow = heartbeat_gaps().slow_ms > lag_limit_ms() / 2, has_change = false;
    int64_t eligible = roster_backing().eligible;
    EACH_MEMBER (member) {
        if (are_workers_slow || !is_lossless() || !is_needed(member) ||
            member->entry.acked_offset >= backlog_end())
            member->entry.progress_ms = clock_boot_ms();
        advance_listing(member, update_fence);
        has_change |= may_be_listed(member) || may_be_dropped(member, eligible);
    }
    return has_change ? change_list : NULL;
}
