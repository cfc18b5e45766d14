#include "cluster/view/view.h"

#include <stdio.h>

#include "base/clock.h"
#include "base/log.h"
#include "cluster/map/map_edits.h"
#include "cluster/view/marks.h"
#include "cluster/view/nodes_file.h"
#include "cluster/view/route_table.h"
#include "cluster/view/self.h"
#include "cluster/view/trimming.h"
#include "engine/keywatch/key_blocking.h"
#include "engine/pubsub/pubsub.h"
#include "engine/stats/hot_keys.h"
#include "engine/stats/slot_stats.h"
#include "replication/replica/handshake.h"
#include "replication/role_change.h"
#include "replication/state/role.h"
#include "store/changelog/effects.h"
#include "store/flush.h"
#include "store/keyspace/hidden_slots.h"
#include "store/keyspace/lock_rules.h"
#include "store/locks/locks.h"
#include "store/locks/token.h"
#include "sync/mutex.h"
#include "sync/pause_point.h"

static struct mutex mutex = MUTEX(RANK_LEAF);
static const struct cluster_map *current; /* It changes with the mutex and the token. */
static void (*listener)(const struct cluster_map *map),
    (*early_listener)(const struct cluster_map *map);
static struct id failed_owner; /* One thread changes it, with the token. */
static atomic_bool is_file_stale, is_installing;
static _Atomic int64_t installed_us, saved_version;

const struct cluster_map *view_acquire(void) {
    mutex_lock(&mutex);
    const struct cluster_map *map = cluster_map_retain(current);
    mutex_unlock(&mutex);
    return map;
}

const struct cluster_map *view_now(void) {
    ASSERT(thread_uses_token());
    return current;
}

int64_t view_installed_unix_us(void) { return installed_us; }

/* Installing */

static void route_by(const struct cluster_map *map) {
    const struct node *failed = node_named(map, failed_owner);
    routes_install(route_table_make(map, failed && node_is_master(map, failed)));
    struct slot_set incoming = incoming_slots(map);
    slots_hide(&incoming);
    hot_keys_note_own_slots(&my_group(map)->slots);
    blocking_review_routes();
    pubsub_review_routes();
}

/* Until a server has joined its group, it keeps whichever role it was given. */
static bool decides_role(const struct cluster_map *map) {
    return keys_have_slots || map->local.standing != ALONE;
}

/* Makes it the map that clients are routed by, and returns the last one. */
static const struct cluster_map *present(struct cluster_map *map) {
    ASSERT(thread_holds_all() && !cluster_map_fault(map));
    map->local.is_unannounced |= self_describe(&my_node(map)->description);
    const struct cluster_map *old = current;
    mutex_lock(&mutex);
    current = map;
    mutex_unlock(&mutex);
    if (!old || old->head.version != map->head.version) installed_us = clock_unix_us();
    is_file_stale = true;
    handshake_set_node_id(map->local.my_id.text);
    if (keys_have_slots) route_by(map);
    return old;
}

static bool find_master(const struct cluster_map *map, struct endpoint *endpoint) {
    const struct node *master = node_named(map, my_group(map)->master);
    if (!master || master == my_node(map)) return false;
    snprintf(endpoint->host, sizeof endpoint->host, "%s", master->description.ip);
    endpoint->port = connection_requires_tls(FOR_REPLICATION) ? master->description.tls_port
                                                              : master->description.port;
    return true;
}

/* A replica that leaves its group to be a master has no claim to that group's keys. */
static void drop_copy(struct db *db) {
    db_flush(db, ALL_DATABASES, FREE_SOON);
    db_command_ended(db, (struct slice[]){S("FLUSHALL")}, 1);
}

static void take_role(struct db *db, const struct cluster_map *old, const struct cluster_map *map) {
    struct endpoint master, followed = upstream_status().master;
    if (keys_have_slots && i_am_master(map) && !i_am_master(old) &&
        !id_equal(my_node(old)->group, my_node(map)->group))
        drop_copy(db);
    if (!find_master(map, &master)) return;
    bool is_same = role_is_replica() && followed.port == master.port &&
                   strcmp(followed.host, master.host) == 0 &&
                   id_equal(my_group(old)->master, my_group(map)->master);
    if (is_same) return;
    role_follow(db, master, false);
    PAUSE_POINT("following", map->local.my_id.text);
}

static bool has_new_member(const struct cluster_map *old, const struct cluster_map *map) {
    EACH_NODE (node, map) {
        const struct node *known = node_named(old, node->id);
        if (group_of(map, node) == my_group(map) && !(known && id_equal(known->group, node->group)))
            return true;
    }
    return false;
}

/* Whether a restart from the old map, with etcd down, would serve the wrong keys. A marked slot
 * that has changed hands is no such case, since its marks still lead clients to its keys. */
static bool concerns_me(const struct cluster_map *old, const struct cluster_map *map) {
    const struct local_part *was = &old->local, *is = &map->local;
    struct slot_set old_slots = my_group(old)->slots, slots = my_group(map)->slots;
    size_t ended_marks = 0;
    for (const struct mark *mark = was->marks.items; mark < was->marks.items + was->marks.count;
         mark++) {
        const struct mark *now = slot_mark(map, mark->slot);
        if (now && !mark_equal(now, mark)) return true;
        if (now || slot_set_has(&old_slots, mark->slot) == slot_set_has(&slots, mark->slot))
            continue;
        slot_set_add(&old_slots, mark->slot), slot_set_add(&slots, mark->slot);
        ended_marks++;
    }
    struct slot_set was_assigned = assigned_slots(old), assigned = assigned_slots(map);
    return is->standing == ALONE || !id_equal(was->refused_seed, is->refused_seed) ||
           !id_equal(old->head.seed, map->head.seed) || was->has_bid != is->has_bid ||
           was->has_unproven_log != is->has_unproven_log || was->whole_at != is->whole_at ||
           has_new_member(old, map) || !id_equal(my_group(old)->master, my_group(map)->master) ||
           was->marks.count != is->marks.count + ended_marks ||
           !slot_set_equal(&old_slots, &slots) || !slot_set_equal(&was_assigned, &assigned) ||
           !slot_set_equal(&was->sealed, &is->sealed);
}

/* Returns whether it must be saved now. */
static bool install(struct db *db, struct cluster_map *map) {
    db_lock_all(db);
    is_installing = true;
    marks_review(db, current, map);
    /* Admission looks with no lock, and must never find a slot served while writes are refused. */
    if (decides_role(map) && i_am_master(map) && role_is_replica()) role_promote(db);
    const struct cluster_map *old = present(map);
    take_role(db, old, map);
    if (keys_have_slots) trim_after_change(db, old, map);
    struct slot_set lost = my_group(old)->slots;
    slot_set_remove_all(&lost, &my_group(map)->slots);
    slot_stats_forget(&lost);
    PAUSE_POINT("view", map->local.my_id.text);
    listener(map);
    is_installing = false;
    bool is_urgent = concerns_me(old, map);
    cluster_map_release(old);
    return is_urgent;
}

static void take_new_settings(void) { cluster_map_release(present(cluster_map_copy(current))); }

void view_open(struct db *db, struct cluster_map *map,
               void (*on_change)(const struct cluster_map *map)) {
    listener = on_change;
    self_set_listener(take_new_settings);
    db_take_token(db);
    db_lock_all(db);
    present(map);
    db_unlock(db);
    struct endpoint master;
    if (decides_role(map)) role_choose_at_start(find_master(map, &master) ? &master : NULL);
}

/* Changing */

struct view_edit view_hold(struct db *db) {
    struct view_edit edit = {db, NULL, !db_uses_token(db)};
    if (edit.has_taken_token) {
        db_take_token(db);
        db_set_time(db, clock_unix_ms());
    }
    return edit;
}

struct view_edit view_begin(struct db *db) {
    struct view_edit edit = view_hold(db);
    edit.map = cluster_map_copy(current);
    return edit;
}

void view_abandon(struct view_edit edit) {
    cluster_map_release(edit.map);
    if (edit.has_taken_token) db_unlock(edit.db);
}

void view_await_install(struct db *db) {
    if (is_installing) view_abandon(view_hold(db));
}

int view_commit(struct view_edit edit) {
    bool is_urgent = install(edit.db, edit.map);
    if (edit.has_taken_token) db_unlock(edit.db);
    return is_urgent ? view_save() : 0;
}

static bool is_news(const struct head *head, bool has_later_leases) {
    const struct head *own = &current->head;
    if (current->local.standing == INHERITED) return true;
    if (current->local.standing == ALONE || !id_equal(head->cluster, own->cluster)) return false;
    return head->version > own->version ||
           (head->version == own->version &&
            (has_later_leases || !id_equal(head->stamp, own->stamp)));
}

/* A forgotten node keeps its role and its keys, and serves no slot. */
static void add_forgotten_self(struct cluster_map *map) {
    if (current->local.standing != FORGOTTEN && keys_have_slots)
        log_write(LOG_WARNING, "The cluster has forgotten this node, which now serves no slot. "
                               "CLUSTER MEET joins it again, and CLUSTER RESET leaves it alone");
    struct node me = *my_node(current);
    if (i_am_master(current) || !record_find(map, GROUPS, me.group)) {
        if (record_find(map, GROUPS, me.group)) me.group = id_random();
        map_found_group(map, me.id, me.group)->master =
            i_am_master(current) ? me.id : (struct id){0};
    }
    *(struct node *)record_put(map, NODES, me.id) = me;
    map->local.standing = FORGOTTEN;
}

void view_set_early_listener(void (*on_offer)(const struct cluster_map *map)) {
    early_listener = on_offer;
}

void view_offer(struct db *db, struct cluster_map *map, bool has_later_leases) {
    early_listener(map);
    struct view_edit edit = view_hold(db);
    edit.map = map;
    if (!is_news(&map->head, has_later_leases)) {
        view_abandon(edit);
        return;
    }
    cluster_map_copy_local(map, current);
    map->local.standing = MEMBER;
    map->local.is_confirmed = true;
    if (!my_node(map)) add_forgotten_self(map);
    struct description *announced = &my_node(map)->description;
    map->local.is_unannounced = !description_equal(announced, &my_node(current)->description);
    *announced = my_node(current)->description;
    view_commit(edit);
}

void view_note_failed_owner(struct db *db, struct id owner) {
    if (id_equal(failed_owner, owner)) return;
    struct view_edit edit = view_begin(db);
    failed_owner = owner;
    view_commit(edit);
}

/* Saving */

int view_save(void) {
    is_file_stale = false;
    const struct cluster_map *map = view_acquire();
    int failure = nodes_file_save(view_acquire);
    saved_version = map->head.version;
    cluster_map_release(map);
    if (failure) is_file_stale = true;
    return failure;
}

int64_t view_saved_version(void) { return saved_version; }

void view_save_if_stale(void) {
    if (is_file_stale) view_save();
}
