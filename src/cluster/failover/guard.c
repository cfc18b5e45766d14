#include "cluster/failover/guard.h"

#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "cluster/failover/copy.h"
#include "cluster/failover/pings.h"
#include "cluster/failover/roster.h"
#include "cluster/failover/succession.h"
#include "cluster/peers/agent.h"
#include "cluster/sync/watcher.h"
#include "cluster/view/self.h"
#include "cluster/view/view.h"
#include "engine/admission/fence.h"
#include "engine/admission/routing.h"
#include "replication/master/replicas.h"
#include "replication/replica/applier.h"
#include "replication/state/backlog.h"
#include "replication/state/role.h"
#include "store/keyspace/census.h"
#include "store/locks/locks.h"
#include "sync/heartbeat.h"

enum {
    PINGS_PER_WINDOW = 10,
    URGENT_TICK_MS = 20,
    IDLE_TICK_MS = 1000,
    LONGEST_DELAY_MS = 3000, /* Of a command. etcd can elect a leader meanwhile. */
    HEARTBEAT_MS = 100,
    NAP_US = 200,
};

static struct agent agent;

/* Under the lock. */
static struct id group, heir;
static bool is_loaded, is_alone, is_outsider, is_standing_aside;
static bool has_slept; /* It was frozen, so whatever it has not read yet may depose it. */
static int64_t ticked_ms, blocked_since_ms, failovers, takeovers;
static int64_t covered_offset, covered_ms; /* A replica's, from its master. */

static void tick(struct timer *timer);
static struct timer timer = {tick};

static void tick_now(struct task *task) { tick(&timer); }

static void hurry(void) {
    static struct task task = {tick_now};
    loop_post(agent.loop, &task);
}

/* The fence */

static bool may_serve(void) {
    return !comeback_is_under_way() && !has_slept && !is_outsider &&
           id_equal(own_group.latest_master, own_group.my_id) &&
           clock_boot_ms() >= succession_serves_from_ms();
}

/* The fence also shuts if this thread stands still, as it does when the process is frozen. */
static struct fence masters_fence(bool *is_blocked) {
    struct backing backing = roster_backing();
    struct fence fence = {own_group.members.count ? MIN(backing.until_ms, ticked_ms + window_ms())
                                                  : INT64_MAX,
                          is_lossless() ? backing.covered_offset : INT64_MAX};
    if (!may_serve()) fence.open_until_ms = 0;
    fence.spares_reads = routing_allows_reads_when_down() && !is_lossless() &&
                         !comeback_is_under_way() && !is_standing_aside;
    *is_blocked = clock_boot_ms() >= fence.open_until_ms || backing.is_stuck || is_standing_aside;
    return fence;
}

/* What a client reads here must also be on the master, which a deposed master's last writes are
 * not, and on any other replica that could take over. */
static bool reads_must_wait(void) {
    return is_lossless() &&
           (own_group.members.count > 1 || (own_group.members.count && covered_offset < 0));
}

static struct fence replicas_fence(bool *is_blocked) {
    if (!reads_must_wait()) return FENCE_OPEN;
    *is_blocked = covered_offset < backlog_end() && clock_boot_ms() - covered_ms > window_ms();
    return (struct fence){INT64_MAX, covered_offset, .on_wait = hurry};
}

/* The role changes a moment before the term does, so it counts only while no map decides it. */
static bool is_replica(void) { return !am_master() || (is_alone && role_is_replica()); }

static void update_fence(void) {
    ASSERT(members_are_locked());
    bool is_blocked = false;
    struct fence fence = is_replica() ? replicas_fence(&is_blocked) : masters_fence(&is_blocked);
    int64_t now_ms = clock_boot_ms();
    blocked_since_ms = is_blocked && is_loaded ? blocked_since_ms ?: now_ms : 0;
    bool is_long =
        blocked_since_ms && now_ms - blocked_since_ms > MIN(silence_limit_ms(), LONGEST_DELAY_MS);
    fence.bar = is_long ? FENCE_REFUSES : is_blocked ? FENCE_DELAYS : FENCE_ADMITS;
    role_set_in_doubt(!is_replica() && (comeback_is_under_way() || is_outsider));
    fence_set(fence);
}

/* Reports */

static bool is_hung(void) { return heartbeat_gaps().hung_ms > silence_limit_ms() + HEARTBEAT_MS; }

/* One that cannot drop a failed replica, for want of etcd, may have another that can reach it. */
static bool is_ailing(void) {
    return comeback_is_under_way() || is_hung() ||
           (fence_now().bar == FENCE_REFUSES && clerk_is_failing());
}

static struct report describe(void) {
    struct report report = {0, backlog_end(), -1, window_ms(), own_group.latest_version};
    if (am_master()) report.flags |= IS_MASTER | (is_ailing() ? IS_AILING : 0);
    if (am_master() && id_equal(own_group.latest_master, own_group.my_id) &&
        !comeback_is_under_way())
        report.covered_offset = MIN(roster_backing().covered_offset, report.offset);
    if (clerk_doubts_earlier_life()) report.flags |= IS_UNSETTLED;
    if (is_lossless()) report.flags |= IS_LOSSLESS;
    if (!is_loaded) report.flags |= IS_LOADING;
    if (census_has_keys(agent.db)) report.flags |= HAS_KEYS;
    if (copy_is_linked()) report.flags |= IS_LINKED;
    if (!am_master() && copy_is_intact()) report.flags |= IS_INTACT;
    if (succession_is_bidding()) report.flags |= IS_BIDDING;
    return report;
}

static bool is_my_master(const struct member *member) {
    return id_equal(member->id, own_group.master) && member->report.flags & IS_MASTER;
}

/* An offset of the master's means nothing to a replica that has yet to take its stream. */
static void take_masters_report(struct report report) {
    applier_ack_eagerly(report.flags & IS_LOSSLESS);
    if (report.covered_offset < 0 || !copy_is_linked()) return;
    covered_offset = report.covered_offset;
    covered_ms = clock_boot_ms();
    if (is_lossless()) update_fence();
}

static bool take_ping(struct member *member, struct report *answer) {
    if (!is_my_master(member))
        return am_master() && !(member->report.flags & IS_MASTER) &&
               (blocked_since_ms || !member->is_eligible);
    take_masters_report(member->report);
    /* A map that is only nodes.conf's may name a master that has been deposed. */
    if (!clerk_doubts_earlier_life()) copy_take_ping(member->report);
    *answer = describe();
    answer->window_ms = member->report.window_ms;
    if (succession_take_ping(member->report)) answer->flags |= PROMISES;
    return false;
}

static void review(void);

static void take_answer(struct member *member, int64_t ping_sent_ms) {
    if (is_my_master(member)) take_masters_report(member->report);
    if (!am_master()) return;
    roster_take_answer(member, ping_sent_ms);
    review();
}

static void take_ack(const char *node_id, int64_t offset) {
    struct id id;
    id_read(slice_of(node_id), &id);
    members_lock();
    struct member *member = am_master() ? member_named(id) : NULL;
    if (member) roster_take_ack(member, offset);
    if (member) update_fence();
    members_unlock();
}

/* The round */

/* A node that has been frozen must not blame others for the silence. */
static void notice_own_stall(void) {
    int64_t stall_ms = clock_boot_ms() - ticked_ms;
    ticked_ms += stall_ms;
    if (stall_ms <= window_ms() / 2 || !own_group.members.count) return;
    roster_forgive_silence();
    succession_forgive_silence();
    has_slept |= stall_ms >= window_ms() && am_master() && is_loaded && watcher_is_in_touch(NULL);
}

/* The clerk has read the map before it runs any job. */
static void note_map_read(struct db *db, struct buffer *error) {
    members_lock();
    has_slept = false;
    members_unlock();
}

/* A master that ails drops nobody, so that a replica can take over. */
static clerk_job *review_master(void) {
    has_slept &= !clerk_is_failing();
    if (has_slept) return note_map_read;
    clerk_job *job = comeback_is_under_way() ? comeback_review(agent.db) : NULL;
    if (!comeback_is_under_way() && !is_hung()) return roster_review(update_fence);
    roster_forgive_silence();
    return job;
}

static void review(void) {
    notice_own_stall();
    if (is_loaded)
        clerk_offer((am_master() ? review_master() : NULL) ?: succession_review(agent.db));
    update_fence();
}

static int64_t next_tick_ms(void) {
    const struct member *master = member_named(own_group.master);
    bool is_unlisted = master && member_says(master, 0) && !own_group.am_eligible;
    int64_t usual_ms = window_ms() / PINGS_PER_WINDOW;
    if (!own_group.members.count && !group_name()) return IDLE_TICK_MS;
    if (master && member_says(master, 0) && fence_holds_replies()) return 1;
    return blocked_since_ms || is_unlisted ? MIN(usual_ms, URGENT_TICK_MS) : usual_ms;
}

static void tick(struct timer *own_timer) {
    members_lock();
    review();
    loop_set_timer(agent.loop, own_timer, next_tick_ms());
    members_unlock();
    pings_send();
}

/* New maps */

static void take_latest(const struct cluster_map *map) {
    members_lock();
    members_take_latest(map);
    update_fence();
    members_unlock();
}

static void begin_term(bool was_master, bool is_same_group) {
    bool was_serving = was_master && !comeback_is_under_way();
    bool is_handover =
        is_standing_aside && id_equal(own_group.master, heir) && own_group.am_eligible;
    bool was_unchecked = !fence_is_up || (!was_master && fence_now().covered_offset == INT64_MAX);
    fence_begin_term(is_handover || was_unchecked);
    if (was_master || !is_same_group) copy_note_intact(was_serving && is_same_group);
    comeback_end();
    if (am_master() && !copy_is_intact() && !succession_is_ordered()) comeback_begin();
    roster_begin_term();
    succession_forgive_silence();
    failovers += is_same_group;
    takeovers += is_same_group && am_master();
    blocked_since_ms = covered_ms = 0;
    covered_offset = -1;
    has_slept = false;
}

void guard_note_map(const struct cluster_map *map) {
    members_lock();
    struct id old_master = own_group.master;
    bool was_master = am_master(), is_same_group = id_equal(group, my_group(map)->id);
    if (!own_group.members.count) ticked_ms = clock_boot_ms();
    members_take_map(map);
    group = my_group(map)->id;
    is_alone = map->local.standing == ALONE;
    is_outsider = group_name() && map->local.standing != MEMBER;
    if (!is_same_group || !id_equal(old_master, own_group.master))
        begin_term(was_master, is_same_group);
    if (!own_group.members.count) comeback_end();
    if (map->local.standing != MEMBER) own_group.latest_master = own_group.master;
    fence_raise(own_group.members.count || group_name());
    update_fence();
    members_unlock();
    hurry();
}

/* Starting */

void guard_prepare(struct db *db) {
    static const struct ping_ops ops = {describe, take_ping, take_answer, hurry};
    agent_prepare(&agent);
    clerk_prepare(hurry);
    pings_start(agent.loop, &ops);
    replicas_set_listener(take_ack);
    view_set_early_listener(take_latest);
    db_take_token(db);
    db_lock_all(db);
    succession_prepare(view_now());
    guard_note_map(view_now());
    if (own_group.members.count) clerk_doubt_earlier_life();
    db_unlock(db);
    agent_start(&agent, "failover-guard");
}

void guard_start(struct provenance provenance) {
    clerk_start();
    members_lock();
    is_loaded = true;
    comeback_note_loaded(provenance);
    members_unlock();
    hurry();
}

/* Handing over */

static bool is_at(const struct description *description, const struct endpoint *endpoint) {
    return (endpoint->port == description->port || endpoint->port == description->tls_port) &&
           (slice_is(slice_of(endpoint->host), description->ip) ||
            slice_is(slice_of(endpoint->host), description->hostname));
}

struct id guard_choose_heir(const struct endpoint *wanted) {
    members_lock();
    const struct member *best = NULL;
    EACH_MEMBER (member) {
        if (!am_master() || !member_says(member, IS_INTACT | IS_LINKED) ||
            (wanted ? !is_at(&member->description, wanted) : member->description.never_takes_over))
            continue;
        if (!best || member_outranks(member, best)) best = member;
    }
    struct id id = best ? best->id : (struct id){0};
    members_unlock();
    return id;
}

static void set_aside(bool is_aside, struct id to) {
    members_lock();
    is_standing_aside = is_aside;
    heir = to;
    update_fence();
    members_unlock();
}

bool guard_stand_aside(struct db *db, struct id to, int64_t end_ms) {
    struct view_edit edit = view_hold(db);
    db_lock_all(db);
    set_aside(true, to);
    view_abandon(edit);
    for (int64_t end = backlog_end(); fence_now().covered_offset < end; usleep(NAP_US))
        if (clock_steady_ms() >= end_ms) return false;
    return true;
}

void guard_stand_again(void) { set_aside(false, (struct id){0}); }

bool guard_resume(void) {
    members_lock();
    bool was_waiting = comeback_is_under_way();
    comeback_end();
    update_fence();
    members_unlock();
    return was_waiting;
}

/* Questions */

struct guard_status guard_status(void) {
    members_lock();
    const struct member *master = member_named(own_group.master);
    struct guard_status status = {.is_fenced = fence_now().bar != FENCE_ADMITS,
                                  .is_hung = is_hung(),
                                  .is_eligible = own_group.am_eligible && copy_is_intact(),
                                  .hears_master = master && member_says(master, IS_MASTER),
                                  .failovers = failovers,
                                  .takeovers = takeovers,
                                  .lag_bytes = master && master->heard_ms
                                                   ? MAX(master->report.offset - backlog_end(), 0)
                                                   : 0};
    EACH_MEMBER (member)
        status.eligible_replicas += member->is_eligible && !member->description.never_takes_over;
    status.eligible_replicas += own_group.am_eligible && !own_group.my_description.never_takes_over;
    members_unlock();
    return status;
}

bool guard_find_member(struct id id, struct member *copy) {
    members_lock();
    const struct member *member = member_named(id);
    if (member) *copy = *member;
    if (member && !member_says(member, 0)) copy->report.flags = 0;
    members_unlock();
    return member;
}
