#include "cluster/sync/change.h"

#include <unistd.h>

#include "base/log.h"
#include "base/rng.h"
#include "cluster/etcd/gateway.h"
#include "cluster/sync/stored_map.h"
#include "cluster/view/nodes_file.h"
#include "cluster/view/view.h"
#include "engine/admission/routes.h"
#include "sync/pause_point.h"

enum { MOST_TRIES = 200, BACK_OFF_US = 500 };

static bool seed(struct db *db, const struct cluster_map *own, const struct cluster_map *stored,
                 struct buffer *error) {
    struct cluster_map *map = cluster_map_copy(own);
    if (*stored->head.cluster.text) {
        map->head = stored->head;
        map->head.version = MAX(own->head.version, stored->head.version);
        map->head.epoch = MAX(own->head.epoch, stored->head.epoch);
    } else if (own->local.standing == INHERITED) {
        map->head = (struct head){id_random(), id_random(), .version = 1, .epoch = own->head.epoch};
    }
    enum etcd_outcome outcome = stored_map_replace(stored, map, error);
    if (outcome == ETCD_CONFLICT)
        buffer_append(error, S("another node is writing the map to etcd. Try again"));
    if (outcome == ETCD_DONE) {
        log_write(LOG_NOTICE, "Wrote this node's map to etcd, under %s", gateway_prefix());
        view_offer(db, cluster_map_copy(map), false);
    }
    cluster_map_release(map);
    return outcome == ETCD_DONE;
}

/* Once etcd has gone back, as to a backup, what it holds stays refused until it is written afresh.
 * Otherwise changes by nodes that knew no better would in time pass for later ones. */
static void refuse_for_good(struct db *db, struct id seed) {
    struct view_edit edit = view_begin(db);
    edit.map->local.refused_seed = seed;
    view_commit(edit);
}

/* Whichever node of a former Redis Cluster is first writes its map. */
struct cluster_map *change_read_afresh(struct db *db, int64_t *revision, struct buffer *error) {
    const struct cluster_map *own = view_acquire();
    struct cluster_map *stored = stored_map_read(revision, error);
    if (stored && own->local.standing == INHERITED && !*stored->head.cluster.text) {
        bool is_seeded = seed(db, own, stored, error);
        cluster_map_release(stored);
        stored = is_seeded ? stored_map_read(revision, error) : NULL;
    }
    if (stored && stored_map_has_gone_back(own, stored) &&
        !id_equal(own->local.refused_seed, stored->head.seed))
        refuse_for_good(db, stored->head.seed);
    bool is_good = stored && stored_map_may_follow(own, stored, error);
    cluster_map_release(own);
    if (!is_good) {
        cluster_map_release(stored);
        return NULL;
    }
    view_offer(db, cluster_map_copy(stored), revision != NULL);
    return stored;
}

bool change_catch_up(struct db *db, struct buffer *error) {
    const struct cluster_map *own = view_acquire();
    bool is_current = own->local.standing == ALONE || stored_map_is_current(own, error);
    cluster_map_release(own);
    if (!is_current && !error->size) cluster_map_release(change_read_afresh(db, NULL, error));
    view_await_install(db);
    return !error->size;
}

bool change_reseed(struct db *db, struct buffer *error) {
    const struct cluster_map *own = view_acquire();
    bool is_member = own->local.standing == MEMBER || own->local.standing == INHERITED;
    struct cluster_map *stored = is_member ? stored_map_read(NULL, error) : NULL;
    struct buffer refusal = {0};
    if (!is_member)
        buffer_append(error, S("This node is not a member of a cluster"));
    else if (stored && stored_map_may_follow(own, stored, &refusal))
        buffer_append(error, S("etcd already has this cluster's map"));
    else if (stored && stored_map_is_anothers(own, stored))
        buffer_append(error, buffer_slice(&refusal));
    else if (stored)
        seed(db, own, stored, error);
    buffer_free(&refusal);
    cluster_map_release(stored);
    cluster_map_release(own);
    return !error->size;
}

/* Changing */

static atomic_bool is_joining;

bool change_begin_joining(void) { return !atomic_exchange(&is_joining, true); }
void change_end_joining(void) { is_joining = false; }
bool change_is_joining(void) { return is_joining; }

struct change {
    struct db *db;
    map_editor *edit;
    void *context;
    struct slot_set expected; /* Their clients wait from the first try to the last. */
};

static enum etcd_outcome try_alone(const struct change *change, struct buffer *error) {
    struct view_edit own = view_begin(change->db);
    bool is_still_alone = own.map->local.standing == ALONE && !is_joining;
    if (is_still_alone) change->edit(own.map, change->context, error);
    if (!is_still_alone || error->size) {
        view_abandon(own);
        return is_still_alone ? ETCD_FAILED : ETCD_CONFLICT;
    }
    return nodes_file_excuses(view_commit(own), error) ? ETCD_DONE : ETCD_FAILED;
}

/* A refusal, or a finding that nothing need change, stands only if it went by the latest map. */
static enum etcd_outcome confirm(const struct cluster_map *base, struct buffer *error) {
    struct buffer trouble = {0};
    if (stored_map_is_current(base, &trouble)) return error->size ? ETCD_FAILED : ETCD_DONE;
    buffer_free(error);
    *error = trouble;
    return error->size ? ETCD_FAILED : ETCD_CONFLICT;
}

static struct slot_set gained_slots(const struct cluster_map *base, const struct cluster_map *map) {
    if (!i_am_master(map)) return (struct slot_set){0};
    struct slot_set slots = my_group(map)->slots;
    if (i_am_master(base)) slot_set_remove_all(&slots, &my_group(base)->slots);
    return slots;
}

static enum etcd_outcome commit(struct change *change, const struct cluster_map *base,
                                struct cluster_map *map, struct buffer *error) {
    struct slot_set gained = gained_slots(base, map);
    routes_expect(&gained);
    slot_set_add_all(&change->expected, &gained);
    enum etcd_outcome outcome = stored_map_change(base, map, error);
    if (outcome == ETCD_DONE)
        view_offer(change->db, map, false);
    else
        cluster_map_release(map);
    return outcome;
}

static enum etcd_outcome try_in_etcd(struct change *change, const struct cluster_map *base,
                                     struct buffer *error) {
    if (!base->local.is_confirmed) return ETCD_CONFLICT;
    struct cluster_map *map = cluster_map_copy(base);
    if (base->local.standing == FORGOTTEN)
        buffer_append(error, S("The cluster has forgotten this node"));
    else
        change->edit(map, change->context, error);
    if (!error->size && stored_map_differs(base, map)) return commit(change, base, map, error);
    cluster_map_release(map);
    return confirm(base, error);
}

static enum change_result keep_trying(struct change *change, struct buffer *error) {
    for (unsigned tries = 0; tries < MOST_TRIES; tries++) {
        const struct cluster_map *base = view_acquire();
        enum etcd_outcome outcome = base->local.standing == ALONE
                                        ? try_alone(change, error)
                                        : try_in_etcd(change, base, error);
        if (outcome == ETCD_CONFLICT) PAUSE_POINT("change-lost", base->local.my_id.text);
        cluster_map_release(base);
        if (outcome == ETCD_IN_DOUBT) buffer_append(error, S(". The change may still take effect"));
        if (outcome != ETCD_CONFLICT)
            return outcome == ETCD_DONE       ? CHANGE_MADE
                   : outcome == ETCD_IN_DOUBT ? CHANGE_IN_DOUBT
                                              : CHANGE_NOT_MADE;
        usleep((useconds_t)rng_below(rng_of_thread(), (uint64_t)tries * BACK_OFF_US));
        if (!change_catch_up(change->db, error)) return CHANGE_NOT_MADE;
    }
    buffer_append(error, S("The map keeps changing. Try again"));
    return CHANGE_NOT_MADE;
}

enum change_result change_map(struct db *db, map_editor *edit, void *context,
                              struct buffer *error) {
    ASSERT(!error->size);
    struct change change = {db, edit, context};
    enum change_result result = keep_trying(&change, error);
    routes_stop_expecting(&change.expected);
    return result;
}

static void change_nothing(struct cluster_map *map, void *context, struct buffer *error) {
    map->head.stamp = id_random();
}

bool change_settle(struct db *db, struct buffer *error) {
    return change_map(db, change_nothing, NULL, error) == CHANGE_MADE;
}
