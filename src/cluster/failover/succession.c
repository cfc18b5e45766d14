#include "cluster/failover/succession.h"

#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "cluster/failover/copy.h"
#include "cluster/map/map_edits.h"
#include "cluster/view/view.h"
#include "replication/master/replicas.h"
#include "replication/state/backlog.h"
#include "store/keyspace/census.h"
#include "sync/heartbeat.h"
#include "sync/pause_point.h"

enum { NAP_US = 2000 };

static int64_t pinged_ms, promised_until_ms, serves_from_ms;
static int bids, orders; /* Under way. */
static bool is_marked;   /* nodes.conf says that a bid may be out. */

void succession_prepare(const struct cluster_map *map) {
    promised_until_ms = clock_boot_ms() + with_margin(LONGEST_WINDOW_MS);
    if (map->local.standing == MEMBER && !i_am_master(map)) serves_from_ms = promised_until_ms;
    is_marked = map->local.has_bid;
}

void succession_forgive_silence(void) { pinged_ms = clock_boot_ms(); }
int64_t succession_silence_ms(void) { return clock_boot_ms() - pinged_ms; }
bool succession_is_bidding(void) { return bids || (is_marked && clerk_has_doubt()); }
bool succession_is_ordered(void) { return orders; }
int64_t succession_serves_from_ms(void) { return serves_from_ms; }

void succession_expect_handover(bool expects) {
    members_lock();
    orders += expects ? 1 : -1;
    members_unlock();
}

/* A master that has restarted may have forgotten that it handed over to this very replica. */
bool succession_take_ping(struct report report) {
    ASSERT(members_are_locked());
    pinged_ms = clock_boot_ms();
    if (succession_is_bidding() || !id_equal(own_group.master, own_group.latest_master))
        return false;
    promised_until_ms = MAX(promised_until_ms, pinged_ms + with_margin(report.window_ms));
    if (report.flags & IS_UNSETTLED) serves_from_ms = promised_until_ms;
    return true;
}

/* Whether to bid, and when */

/* NULL if the master is well. */
static const char *suspicion(void) {
    const struct member *master = member_named(own_group.master);
    if (!master) return NULL;
    if (member_says(master, IS_AILING)) return "the master cannot serve";
    if (master->is_gone && succession_silence_ms() > window_ms() / 2)
        return "the master's port refuses connections";
    return succession_silence_ms() > silence_limit_ms() ? "the master is silent" : NULL;
}

static bool has_good_data(const struct db *db) {
    return copy_is_intact() ? !copy_is_stale() : copy_may_be_of_any_age() && census_has_keys(db);
}

static bool has_eligible_rival(void) {
    EACH_MEMBER (member)
        if (member->is_eligible && !member->description.never_takes_over &&
            member_says(member, IS_INTACT))
            return true;
    return false;
}

/* Nothing fences the master against a replica that it has dropped. */
static bool may_be_last_resort(void) {
    return copy_may_be_of_any_age() && !has_eligible_rival() &&
           succession_silence_ms() > silence_limit_ms();
}

static bool may_bid_unasked(const struct db *db) {
    return (own_group.am_eligible || may_be_last_resort()) &&
           !own_group.my_description.never_takes_over && has_good_data(db) &&
           id_equal(own_group.master, own_group.latest_master) &&
           heartbeat_gaps().hung_ms < silence_limit_ms();
}

static bool goes_before_me(const struct member *member) {
    struct member me = {own_group.my_id, own_group.my_description, .report.offset = backlog_end()};
    return member->is_eligible && !member->description.never_takes_over &&
           member_says(member, IS_INTACT) && member_outranks(member, &me);
}

/* Bidding */

struct bid {
    struct db *db;
    enum bid_kind kind;
    struct id master;
    int64_t begun_ms;
    const char *reason;
};

static bool is_wanted(struct bid *bid) {
    if (!id_equal(own_group.master, bid->master)) return false;
    bid->reason = bid->kind == BID_AUTOMATIC ? suspicion() : "a client asked for that";
    return bid->reason && (bid->kind != BID_AUTOMATIC || may_bid_unasked(bid->db));
}

static int64_t due_ms(const struct bid *bid) {
    int64_t due = bid->kind == BID_TAKEOVER ? 0 : MAX(promised_until_ms, bid->begun_ms);
    EACH_MEMBER (member)
        if (bid->kind == BID_AUTOMATIC && goes_before_me(member)) due += window_ms() / 2;
    return due;
}

static void await_turn(struct bid *bid) {
    for (bool waits = true; waits;) {
        members_lock();
        waits = is_wanted(bid) && clock_boot_ms() < due_ms(bid);
        members_unlock();
        if (waits) usleep(NAP_US);
    }
}

/* The list must not fall below the minimum, even by a failover. */
static bool has_too_few_eligible(const struct cluster_map *map) {
    int64_t eligible = 0;
    EACH_NODE (node, map) eligible += node->is_eligible && group_of(map, node) == my_group(map);
    return is_lossless() && eligible < replicas_required();
}

static void promote_self(struct cluster_map *map, void *context, struct buffer *error) {
    struct bid *bid = context;
    if (i_am_master(map)) return;
    members_lock();
    bool is_eligible = my_node(map)->is_eligible, is_sure = is_eligible && copy_is_intact();
    if (!id_equal(my_group(map)->master, bid->master))
        buffer_append(error, S("Another replica has taken over"));
    else if (!is_wanted(bid) ||
             (bid->kind == BID_AUTOMATIC && !is_eligible && !may_be_last_resort()))
        buffer_append(error, S("The failover is no longer called for"));
    else if (bid->kind == BID_FORCE && is_lossless() && !is_sure)
        buffer_append(error, S("This replica may lack acknowledged writes. TAKEOVER accepts that"));
    else if (bid->kind == BID_FORCE_AT_A_LOSS && !copy_is_intact() && !suspicion())
        buffer_append(error,
                      S("This replica has yet to sync, and would wipe a master that is well"));
    else if (bid->kind == BID_TAKEOVER)
        serves_from_ms = 0;
    else if (!is_eligible) /* No promise holds the master back, so it gets time to hear. */
        serves_from_ms = clock_boot_ms() + with_margin(window_ms());
    members_unlock();
    if (!error->size) map_promote(map, map->local.my_id);
    struct node *old_master = node_named(map, bid->master);
    if (!error->size && old_master) old_master->is_eligible = has_too_few_eligible(map);
    PAUSE_POINT("bid", "edited");
}

static void set_mark(struct db *db) {
    struct view_edit edit = view_begin(db);
    members_lock();
    is_marked = edit.map->local.has_bid = succession_is_bidding();
    members_unlock();
    view_commit(edit);
}

static void clear_mark(struct db *db, struct buffer *error) { set_mark(db); }

static void count_bid(const struct bid *bid, int change) {
    members_lock();
    bids += change;
    orders += bid->kind == BID_AUTOMATIC ? 0 : change;
    members_unlock();
}

bool succession_bid(struct db *db, enum bid_kind kind, struct buffer *error) {
    members_lock();
    struct bid bid = {db, kind, own_group.master, clock_boot_ms()};
    members_unlock();
    count_bid(&bid, 1);
    set_mark(db);
    await_turn(&bid);
    bool is_made = clerk_change(db, promote_self, &bid, error) == CHANGE_MADE;
    count_bid(&bid, -1);
    if (is_made && bid.reason) log_write(LOG_WARNING, "Took over as master: %s", bid.reason);
    return is_made;
}

static void bid_unasked(struct db *db, struct buffer *error) {
    members_lock();
    bool is_due = suspicion() && may_bid_unasked(db);
    members_unlock();
    if (is_due) succession_bid(db, BID_AUTOMATIC, error);
}

static void explain_inaction(void) {
    static int64_t explained_ping_ms;
    if (succession_silence_ms() <= silence_limit_ms() || explained_ping_ms == pinged_ms ||
        has_eligible_rival())
        return;
    explained_ping_ms = pinged_ms;
    log_write(LOG_WARNING,
              "The master has failed, but this replica %s. %s makes it take over all the same",
              own_group.my_description.never_takes_over ? "is set not to take over"
                                                        : "may lack some of its data",
              takeover_command());
}

clerk_job *succession_review(const struct db *db) {
    ASSERT(members_are_locked());
    if (suspicion() && may_bid_unasked(db)) return bid_unasked;
    if (suspicion()) explain_inaction();
    return is_marked && !succession_is_bidding() ? clear_mark : NULL;
}
