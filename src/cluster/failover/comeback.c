#include "cluster/failover/comeback.h"

#include "base/clock.h"
#include "base/log.h"
#include "cluster/map/map_edits.h"
#include "cluster/sync/watcher.h"
#include "cluster/view/self.h"
#include "replication/state/backlog.h"
#include "replication/state/history.h"
#include "store/keyspace/census.h"

static enum data_source loaded_from;
static uint64_t loaded_in; /* A value of history_adoptions. */

static struct {
    bool is_under_way, has_explained;
    int64_t begun_ms; /* 0 until the data is loaded. */
    enum data_source source;
    int64_t offset, version; /* The second is of a map that names this master. */
    bool has_keys, has_old_map;
    struct id heir;
} comeback;

bool comeback_is_under_way(void) { return comeback.is_under_way; }
void comeback_begin(void) { comeback = (__typeof__(comeback)){.is_under_way = true}; }
void comeback_end(void) { comeback.is_under_way = false; }

/* The offset is taken now, before keys that have expired add to it. */
static void take_stock(void) {
    comeback.begun_ms = clock_boot_ms();
    comeback.source = loaded_in == history_adoptions() ? loaded_from : FROM_SNAPSHOT;
    comeback.offset = backlog_end();
    comeback.version = circle.latest_version;
}

void comeback_note_loaded(enum data_source source) {
    loaded_from = source;
    loaded_in = history_adoptions();
    take_stock();
}

/* A log with no keys tells of their deletion, and so is not the same as having nothing. */
static bool is_empty(void) { return comeback.source == FROM_SNAPSHOT && !comeback.has_keys; }

/* Judging one member */

static bool is_heard(const struct member *member) {
    return member_says(member, 0) && !(member->report.flags & IS_LOADING);
}

static bool may_be_eligible(const struct member *member) {
    return member->is_eligible || comeback.has_old_map;
}

static bool is_in_step(const struct member *member) {
    return may_be_eligible(member) && member_says(member, IS_INTACT);
}

/* A log has no offset. It lacks only what a power cut took, which matters only if lossless. */
static bool has_more(const struct member *member) {
    bool has_keys = member_says(member, HAS_KEYS);
    if (comeback.source != FROM_SNAPSHOT)
        return comeback.source == FROM_LOG && is_lossless() && is_in_step(member);
    if (is_empty()) return has_keys;
    bool is_intact = member_says(member, IS_INTACT);
    return member->report.offset > comeback.offset && (has_keys || is_intact) &&
           (may_be_eligible(member) || (is_lossless() && is_intact));
}

/* After a load from the log every replica would need a full sync, and this way only one does. */
static bool is_preferred(const struct member *member) {
    return comeback.source != FROM_SNAPSHOT && is_in_step(member) && watcher_is_in_touch(NULL) &&
           !clerk_is_failing() && clock_boot_ms() - comeback.begun_ms < window_ms();
}

/* How long to wait for one that has not been heard. */
static int64_t patience_ms(const struct member *member) {
    bool has_log = comeback.source != FROM_SNAPSHOT, is_eligible = may_be_eligible(member);
    if (is_lossless() && comeback.source != FROM_SYNCED_LOG && (is_eligible || !has_log))
        return INT64_MAX;
    if (member_says(member, IS_LOADING)) return is_empty() ? INT64_MAX : 0;
    if (is_empty() && is_eligible) return INT64_MAX;
    if (member->is_gone) return 0;
    return is_empty() || (is_eligible && !has_log) ? silence_limit_ms() : window_ms();
}

/* Deciding */

static const struct member *best_heir(void) {
    const struct member *best = NULL;
    EACH_MEMBER (member) {
        if (!is_heard(member) || member->description.never_takes_over ||
            !(has_more(member) || is_preferred(member)))
            continue;
        if (!best || is_in_step(member) > is_in_step(best) ||
            (is_in_step(member) == is_in_step(best) && member->report.offset > best->report.offset))
            best = member;
    }
    return best;
}

/* With an older map it might take itself for the master of an earlier term. */
static bool can_inherit(const struct member *member) {
    return !comeback.has_old_map && member->report.version >= comeback.version;
}

static const struct member *find_unheard(int64_t waited_ms) {
    EACH_MEMBER (member)
        if (!is_heard(member) && waited_ms < patience_ms(member)) return member;
    return NULL;
}

/* One that may not take over, and whose data must not be lost either. */
static const struct member *find_hostage(void) {
    EACH_MEMBER (member)
        if (is_heard(member) && has_more(member) && (is_empty() || is_lossless())) return member;
    return NULL;
}

static void explain_wait(const struct member *member) {
    comeback.has_explained = true;
    log_write(LOG_WARNING,
              "This master has restarted, and does not serve while %s:%d %s data that it lacks. "
              "%s makes whichever of the two is sent it the master",
              member->description.ip, member->description.port,
              is_heard(member) ? "has" : "may have",
              group_name() ? "REPLICAOF NO ONE" : "CLUSTER FAILOVER TAKEOVER");
}

static void promote_heir(struct cluster_map *map, void *context, struct buffer *error) {
    members_lock();
    const struct node *heir = comeback.is_under_way ? node_named(map, comeback.heir) : NULL;
    members_unlock();
    if (heir && i_am_master(map) && group_of(map, heir) == my_group(map))
        map_promote(map, heir->id);
}

static void yield(struct db *db, struct buffer *error) {
    if (clerk_change(db, promote_heir, NULL, error) == CHANGE_MADE)
        log_write(LOG_WARNING, "This master has restarted, so a replica has taken its place");
}

clerk_job *comeback_review(const struct db *db) {
    ASSERT(members_are_locked() && comeback.is_under_way);
    if (!comeback.begun_ms) take_stock();
    if (comeback.has_old_map) comeback.version = circle.latest_version;
    comeback.has_old_map = clerk_doubts_earlier_life();
    comeback.has_keys = census_has_keys(db);
    int64_t waited_ms = clock_boot_ms() - comeback.begun_ms;
    const struct member *heir = best_heir(), *awaited = find_unheard(waited_ms);
    if (heir && can_inherit(heir) &&
        (!awaited || (is_in_step(heir) && waited_ms > window_ms() / 4))) {
        comeback.heir = heir->id;
        return yield;
    }
    awaited = awaited ?: heir ?: find_hostage();
    if (awaited && waited_ms > window_ms() && !comeback.has_explained) explain_wait(awaited);
    bool may_have_yielded = *comeback.heir.text && (!clerk_is_idle() || clerk_has_doubt());
    if (!awaited && !may_have_yielded) comeback_end();
    return NULL;
}
