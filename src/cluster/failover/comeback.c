#include "cluster/failover/comeback.h"

#include "base/clock.h"
#include "base/log.h"
#include "cluster/map/map_edits.h"
#include "cluster/sync/watcher.h"
#include "replication/state/backlog.h"
#include "replication/state/history.h"
#include "store/keyspace/census.h"

static bool was_loaded_from_log;
static uint64_t loaded_in; /* A value of history_adoptions. */

static struct {
    bool is_under_way, has_explained;
    int64_t begun_ms; /* 0 until the data is loaded. */
    struct provenance data;
    bool has_keys;
    int64_t offset;
    bool is_unconfirmed; /* The map may be only that of nodes.conf. */
    int64_t version;     /* Of a map that names this master. */
    struct id heir;
} comeback;

bool comeback_is_under_way(void) { return comeback.is_under_way; }
void comeback_begin(void) { comeback = (__typeof__(comeback)){.is_under_way = true}; }
void comeback_end(void) { comeback.is_under_way = false; }

/* The offset is taken now, before keys that have expired add to it. */
static void take_stock(void) {
    comeback.begun_ms = clock_boot_ms();
    comeback.data.is_from_log = was_loaded_from_log && loaded_in == history_adoptions();
    comeback.offset = backlog_end();
    comeback.version = own_group.latest_version;
}

void comeback_note_loaded(struct provenance provenance) {
    was_loaded_from_log = provenance.is_from_log;
    loaded_in = history_adoptions();
    comeback.data = provenance;
    take_stock();
}

/* A log with no keys tells of their deletion, and so is not the same as having nothing. */
static bool is_empty(void) {
    return !comeback.data.is_from_log && !comeback.data.is_whole && !comeback.has_keys;
}

/* Judging one member */

static bool is_heard(const struct member *member) {
    return member_says(member, 0) && !(member->report.flags & IS_LOADING);
}

static bool may_be_eligible(const struct member *member) {
    return member->is_eligible || comeback.is_unconfirmed;
}

static bool is_in_step(const struct member *member) {
    return may_be_eligible(member) && member_says(member, IS_INTACT);
}

/* A log has no offset. It lacks only what a power cut took, which matters only if lossless. */
static bool has_more(const struct member *member) {
    bool has_keys = member_says(member, HAS_KEYS), is_intact = member_says(member, IS_INTACT);
    int64_t offset = member->report.offset;
    if (comeback.data.is_whole) return false;
    if (comeback.data.is_from_log) return is_lossless() && is_in_step(member);
    if (is_empty()) return has_keys && (offset > comeback.offset || !offset);
    return offset > comeback.offset && (has_keys || is_intact) &&
           (may_be_eligible(member) || (is_lossless() && is_intact));
}

/* If this master resumed, every replica would need a full sync. This way only one node does.
 * But whoever shuts a master down and starts it again expects it to be the master still. */
static bool is_preferred(const struct member *member) {
    return !comeback.data.is_from_exit && is_in_step(member) &&
           member->report.offset > comeback.offset && watcher_is_in_touch(NULL) &&
           !clerk_is_failing() && clock_boot_ms() - comeback.begun_ms < window_ms();
}

/* How long to wait for one that has not been heard. The first rule that applies counts.
 *
 *   lossless, and it may have acknowledged writes that are not here      for ever
 *   this master is empty, and that one may have keys on disk             for ever
 *   this master is empty: silent and eligible; either; neither           for ever; T; not at all
 *   it is dead or loading, and so has only its own files                 not at all
 *   it is eligible, and this master has only an old snapshot             T
 *   otherwise, long enough for it to answer if it can                    W */
static int64_t patience_ms(const struct member *member) {
    struct provenance data = comeback.data;
    bool is_eligible = may_be_eligible(member), is_silent = !member->is_gone;
    if (is_lossless() && !data.is_whole && (is_eligible || !data.is_from_log)) return INT64_MAX;
    bool is_loading = member_says(member, IS_LOADING);
    if (is_empty() && (member->description.persists || is_loading || comeback.is_unconfirmed))
        return INT64_MAX;
    if (is_empty())
        return is_eligible && is_silent   ? INT64_MAX
               : is_eligible || is_silent ? silence_limit_ms()
                                          : 0;
    if (member->is_gone || is_loading) return 0;
    return is_eligible && !data.is_from_log && !data.is_whole ? silence_limit_ms() : window_ms();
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
    return !comeback.is_unconfirmed && member->report.version >= comeback.version;
}

static const struct member *find_unheard(int64_t waited_ms) {
    EACH_MEMBER (member)
        if (!is_heard(member) && waited_ms < patience_ms(member)) return member;
    return NULL;
}

/* One that may not take over, and whose data must not be lost either. */
static const struct member *find_unwilling(void) {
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
              is_heard(member) ? "has" : "may have", takeover_command());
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
    if (comeback.is_unconfirmed) comeback.version = own_group.latest_version;
    comeback.is_unconfirmed = clerk_doubts_earlier_life();
    comeback.has_keys = census_has_keys(db);
    int64_t waited_ms = clock_boot_ms() - comeback.begun_ms;
    const struct member *heir = best_heir(), *awaited = find_unheard(waited_ms);
    if (heir && can_inherit(heir) &&
        (!awaited || (is_in_step(heir) && waited_ms > window_ms() / 4))) {
        comeback.heir = heir->id;
        return yield;
    }
    awaited = awaited ?: heir ?: find_unwilling();
    if (awaited && waited_ms > window_ms() && !comeback.has_explained) explain_wait(awaited);
    bool may_have_yielded = *comeback.heir.text && (!clerk_is_idle() || clerk_has_doubt());
    if (!awaited && !may_have_yielded) comeback_end();
    return NULL;
}
