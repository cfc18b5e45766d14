#include "cluster/sync/membership.h"

#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "cluster/etcd/gateway.h"
#include "cluster/map/map_edits.h"
#include "cluster/sync/change.h"
#include "cluster/sync/stored_map.h"
#include "cluster/view/self.h"
#include "cluster/view/view.h"

enum { INVITATION_SECONDS = 10, MOST_TRIES = 200, NAP_US = 5000 };
enum { FOUNDING_MS = 250, FOUNDING_NAP_US = 50 * 1000 };
#define NO_CLUSTER "none"

struct cluster_map *membership_lone_map(struct id my_id) {
    struct cluster_map *map = cluster_map_create();
    map->local.my_id = my_id;
    map_found_group(map, my_id, id_random());
    return map;
}

/* Joining */

/* It comes as a master, with the slots that it has. */
static void add_self(struct cluster_map *map, const struct cluster_map *own, struct buffer *error) {
    const struct node *me = my_node(own);
    struct slot_set slots = i_am_master(own) ? my_group(own)->slots : (struct slot_set){0};
    map_remove_node(map, me->id);
    record_remove(map, TOMBSTONES, me->id);
    struct slot_set assigned = assigned_slots(map);
    int taken = slot_set_first_common(&assigned, &slots);
    if (taken != NO_SLOT) {
        buffer_printf(error, "slot %d belongs both to node %s and to node %s of the cluster", taken,
                      me->id.text, slot_owner(map, (unsigned)taken)->master.text);
        return;
    }
    int64_t epoch = my_group(own)->epoch;
    EACH_GROUP (other, map)
        if (other->epoch == epoch) epoch = map->head.epoch + 1;
    struct group *group =
        map_found_group(map, me->id, record_find(map, GROUPS, me->group) ? id_random() : me->group);
    group->slots = slots;
    group->epoch = epoch;
    map->head.epoch = MAX(map->head.epoch, epoch);
    node_named(map, me->id)->description = me->description;
}

/* With no cluster named, it founds one. */
static enum etcd_outcome try_to_join(const struct cluster_map *own, struct id cluster,
                                     struct cluster_map **joined, struct buffer *error) {
    struct cluster_map *stored = stored_map_read(NULL, error);
    if (!stored) return ETCD_FAILED;
    bool founds = !*cluster.text;
    *joined = founds ? cluster_map_create() : cluster_map_copy(stored);
    if (founds) (*joined)->head = (struct head){id_random(), id_random(), .version = 1};
    if (id_equal(stored->head.cluster, cluster))
        add_self(*joined, own, error);
    else if (founds)
        buffer_printf(error,
                      "the prefix %s in etcd belongs to another cluster, %s. Meet one of its "
                      "nodes, or choose another cluster-etcd-prefix",
                      gateway_prefix(), stored->head.cluster.text);
    else
        buffer_printf(error, "etcd does not have cluster %s under %s", cluster.text,
                      gateway_prefix());
    enum etcd_outcome outcome = error->size ? ETCD_FAILED
                                : founds    ? stored_map_replace(stored, *joined, error)
                                            : stored_map_change(stored, *joined, error);
    cluster_map_release(stored);
    return outcome;
}

void membership_begin(struct db *db, struct cluster_map *joined) {
    log_write(LOG_NOTICE, "Now a member of %s %s", group_name() ? "group" : "cluster",
              group_name() ?: joined->head.cluster.text);
    struct view_edit edit = view_begin(db);
    cluster_map_copy_local(joined, edit.map);
    joined->local.standing = MEMBER;
    joined->local.is_confirmed = true;
    joined->local.is_unannounced = false;
    cluster_map_release(edit.map);
    edit.map = joined;
    view_commit(edit);
}

/* This node's own cluster, if it is a member. */
static struct id own_cluster(void) {
    const struct cluster_map *own = view_acquire();
    struct id cluster = own->local.standing == MEMBER ? own->head.cluster : (struct id){0};
    cluster_map_release(own);
    return cluster;
}

static void join_once(struct db *db, struct id cluster, struct slice own_ip, struct buffer *error) {
    struct view_edit edit = view_begin(db);
    self_learn_ip(&my_node(edit.map)->description, own_ip);
    const struct cluster_map *own = cluster_map_retain(edit.map);
    view_abandon(edit);
    enum etcd_outcome outcome = ETCD_CONFLICT;
    for (int tries = 0; tries < MOST_TRIES && outcome == ETCD_CONFLICT; tries++) {
        struct cluster_map *joined = NULL;
        outcome = try_to_join(own, cluster, &joined, error);
        if (outcome == ETCD_DONE)
            membership_begin(db, joined);
        else
            cluster_map_release(joined);
    }
    if (outcome == ETCD_CONFLICT) buffer_append(error, S("the map keeps changing"));
    cluster_map_release(own);
}

/* Two nodes may be told to meet each other at the same moment. */
static bool join(struct db *db, struct id cluster, const struct exchange *exchange,
                 struct buffer *error) {
    for (int tries = 0; !change_begin_joining(); tries++) {
        if (tries < MOST_TRIES) {
            usleep(NAP_US);
            continue;
        }
        buffer_append(error, S("this node is busy joining a cluster"));
        return false;
    }
    struct id own = own_cluster();
    struct address address = socket_own_address(exchange_connection(exchange)->watch.fd);
    if (!*own.text)
        join_once(db, cluster, address_host(&address), error);
    else if (*cluster.text && !id_equal(own, cluster))
        buffer_append(error,
                      S("the two nodes are in different clusters, and clusters do not merge"));
    change_end_joining();
    return !error->size;
}

/* Meeting */

static struct buffer invitation_key(struct id invitation) {
    struct buffer key = {0};
    buffer_printf(&key, "invitations/%s", invitation.text);
    return key;
}

static struct exchange *invite(const char *ip, int port, struct buffer *error) {
    struct id invitation = id_random(), cluster = own_cluster();
    struct buffer key = invitation_key(invitation), opening = {0};
    const struct cluster_map *own = view_acquire();
    meeting_write_opening(&opening, "MEET", invitation, own->local.my_id, S(""));
    cluster_map_release(own);
    bool is_left =
        etcd_put_leased(buffer_text(&key), slice_of(*cluster.text ? cluster.text : NO_CLUSTER),
                        INVITATION_SECONDS, error);
    struct exchange *exchange =
        is_left ? meeting_call_at(ip, port, buffer_slice(&opening), error) : NULL;
    buffer_free(&key);
    buffer_free(&opening);
    return exchange;
}

static bool meet_once(struct db *db, const char *ip, int port, struct buffer *error) {
    struct exchange *exchange = change_catch_up(db, error) ? invite(ip, port, error) : NULL;
    if (!exchange) return false;
    struct slice answer;
    struct id cluster;
    if (meeting_hear(exchange, &answer, error)) {
        if (id_read(answer, &cluster))
            join(db, cluster, exchange, error);
        else if (!slice_is(answer, "SELF"))
            buffer_append(error, S("the other node is not Cinnabar"));
    }
    exchange_close(exchange);
    return !error->size;
}

/* The other node may have lost a race to found the cluster, to this one or to a third that either
 * is about to join. So a node that was alone tries again for a moment. */
bool membership_meet(struct db *db, const char *ip, int port, struct buffer *error) {
    for (int64_t end_ms = clock_steady_ms() + FOUNDING_MS;; usleep(FOUNDING_NAP_US)) {
        bool was_alone = !*own_cluster().text;
        if (meet_once(db, ip, port, error)) return true;
        bool has_news = change_is_joining() || *own_cluster().text;
        if (!was_alone || (!has_news && clock_steady_ms() >= end_ms)) return false;
        error->size = 0;
    }
}

void membership_answer_meet(struct db *db, const struct visit *visit) {
    const struct cluster_map *own = view_acquire();
    bool is_self = is_me(own, visit->caller);
    cluster_map_release(own);
    struct buffer key = invitation_key(visit->proof), invitation = {0}, error = {0};
    if (!is_self && change_catch_up(db, &error) &&
        etcd_get(buffer_text(&key), &invitation, &error)) {
        struct id cluster;
        id_read(buffer_slice(&invitation), &cluster);
        if (invitation.size)
            join(db, cluster, visit->exchange, &error);
        else
            buffer_append(&error, S("it has another etcd, or another cluster-etcd-prefix"));
    }
    if (error.size)
        meeting_refuse(visit->exchange, buffer_slice(&error));
    else
        meeting_say(visit->exchange, is_self ? S("SELF") : slice_of(own_cluster().text));
    buffer_free(&key);
    buffer_free(&invitation);
    buffer_free(&error);
}

/* Leaving */

/* The last node to leave clears the prefix, for another cluster to use. */
static enum etcd_outcome try_to_withdraw(const struct cluster_map *own, struct buffer *error) {
    struct cluster_map *stored = stored_map_read(NULL, error);
    enum etcd_outcome outcome = stored ? ETCD_DONE : ETCD_FAILED;
    if (stored && node_named(stored, own->local.my_id) &&
        stored_map_may_follow(own, stored, error)) {
        struct cluster_map *map = cluster_map_copy(stored);
        map_remove_node(map, own->local.my_id);
        map_bury(map, own->local.my_id, forgetting_seconds(), "it was reset");
        outcome = map->records[NODES].count ? stored_map_change(stored, map, error)
                                            : stored_map_replace(stored, NULL, error);
        cluster_map_release(map);
    }
    cluster_map_release(stored);
    return outcome;
}

/* It stops serving before etcd says that it has. */
int membership_reset(struct db *db, bool is_hard) {
    struct view_edit edit = view_begin(db);
    const struct cluster_map *old = edit.map;
    edit.map = membership_lone_map(is_hard ? id_random() : old->local.my_id);
    my_node(edit.map)->description = my_node(old)->description;
    if (!is_hard) {
        edit.map->head.epoch = old->head.epoch;
        my_group(edit.map)->epoch = i_am_master(old) ? my_group(old)->epoch : 0;
    }
    int failure = view_commit(edit);
    struct buffer error = {0};
    for (int tries = 0; old->local.standing == MEMBER && tries < MOST_TRIES; tries++)
        if (try_to_withdraw(old, &error) != ETCD_CONFLICT) break;
    if (error.size)
        log_write(LOG_WARNING,
                  "This node is reset, but the others must be told to CLUSTER FORGET it: %s",
                  buffer_text(&error));
    buffer_free(&error);
    cluster_map_release(old);
    return failure;
}
