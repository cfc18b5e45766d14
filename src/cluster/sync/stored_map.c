#include "cluster/sync/stored_map.h"

#include <inttypes.h>

#include "cluster/etcd/gateway.h"
#include "cluster/map/map_edits.h"
#include "cluster/map/map_json.h"

/* Reading */

void stored_map_take(struct slice key, struct slice value, void *context) {
    const struct map_reading *reading = context;
    const char *problem = map_take_json(reading->map, key, value);
    if (problem && !reading->error->size)
        buffer_printf(reading->error, "%s%.*s in etcd %s", gateway_prefix(), SLICE_ARGS(key),
                      problem);
}

struct cluster_map *stored_map_read(int64_t *revision, struct buffer *error) {
    struct map_reading reading = {cluster_map_create(), error};
    int64_t read_at = etcd_read_all(stored_map_take, &reading, error);
    if (revision) *revision = read_at;
    const char *fault = *reading.map->head.cluster.text ? cluster_map_fault(reading.map) : NULL;
    if (fault && !error->size)
        buffer_printf(error, "the map under %s in etcd is damaged: %s", gateway_prefix(), fault);
    if (!error->size) return reading.map;
    cluster_map_release(reading.map);
    return NULL;
}

bool stored_map_has_gone_back(const struct cluster_map *own, const struct cluster_map *stored) {
    return *own->head.cluster.text && id_equal(own->head.cluster, stored->head.cluster) &&
           (stored->head.version < own->head.version ||
            id_equal(stored->head.seed, own->local.refused_seed));
}

/* The node of a former Redis Cluster that wrote its map may have missed a change. As in Redis, the
 * higher epoch says who has a slot. */
static bool has_missed_a_change(const struct cluster_map *own, const struct cluster_map *stored) {
    const struct group *mine = my_group(own);
    if (own->local.standing != INHERITED || !i_am_master(own)) return false;
    EACH_GROUP (group, stored)
        if (!is_me(own, group->master) && group->epoch < mine->epoch &&
            slot_set_first_common(&group->slots, &mine->slots) != NO_SLOT)
            return true;
    return false;
}

bool stored_map_is_anothers(const struct cluster_map *own, const struct cluster_map *stored) {
    if (!*stored->head.cluster.text) return false;
    return own->local.standing == INHERITED ? !node_named(stored, own->local.my_id)
                                            : !id_equal(stored->head.cluster, own->head.cluster);
}

bool stored_map_may_follow(const struct cluster_map *own, const struct cluster_map *stored,
                           struct buffer *error) {
    if (!*stored->head.cluster.text)
        buffer_printf(error,
                      "etcd has no cluster under %s. If it is the right etcd, and has lost its "
                      "data, CLUSTER RESEED writes this node's map there",
                      gateway_prefix());
    else if (stored_map_is_anothers(own, stored))
        buffer_printf(
            error,
            "the prefix %s in etcd belongs to another cluster, %s. Check cluster-etcd-prefix",
            gateway_prefix(), stored->head.cluster.text);
    else if (stored_map_has_gone_back(own, stored))
        buffer_printf(
            error,
            "etcd has gone back to a map older than this node's, which is version %" PRId64
            ". CLUSTER RESEED writes this node's there",
            own->head.version);
    else if (has_missed_a_change(own, stored))
        buffer_append(error, S("etcd's map comes from an older nodes.conf than this node's. "
                               "CLUSTER RESEED writes this node's there"));
    return !error->size;
}

bool stored_map_is_current(const struct cluster_map *map, struct buffer *error) {
    struct buffer stored = {0}, own = {0};
    head_to_json(&map->head, &own);
    bool is_current = etcd_get(HEAD_KEY, &stored, error) &&
                      slice_equal(buffer_slice(&stored), buffer_slice(&own));
    buffer_free(&stored);
    buffer_free(&own);
    return is_current;
}

/* Writing */

static struct etcd_txn *begin_from(const struct head *head) {
    struct buffer text = {0};
    if (*head->stamp.text) head_to_json(head, &text);
    struct etcd_txn *txn = etcd_txn_if(HEAD_KEY, buffer_slice(&text));
    buffer_free(&text);
    return txn;
}

static void put_head(struct etcd_txn *txn, const struct head *head) {
    struct buffer text = {0};
    head_to_json(head, &text);
    etcd_txn_put(txn, HEAD_KEY, buffer_slice(&text));
    buffer_free(&text);
}

/* With no transaction it does nothing, and with no record it deletes. */
static void write_record(struct etcd_txn *txn, enum record_kind kind, struct id id,
                         const void *record) {
    if (!txn) return;
    struct buffer key = {0}, value = {0};
    buffer_printf(&key, "%s%s", record_folder(kind), id.text);
    if (record) {
        record_to_json(kind, record, &value);
        etcd_txn_put(txn, buffer_text(&key), buffer_slice(&value));
    } else {
        etcd_txn_delete(txn, buffer_text(&key));
    }
    buffer_free(&key);
    buffer_free(&value);
}

/* Returns how many records differ. Leases are their nodes' own affair. */
static size_t write_differences(struct etcd_txn *txn, const struct cluster_map *base,
                                const struct cluster_map *map) {
    size_t count = 0;
    for (enum record_kind kind = 0; kind < LEASES; kind++) {
        EACH_RECORD (const struct id, id, base, kind)
            if (!record_find(map, kind, *id)) write_record(txn, kind, *id, NULL), count++;
        EACH_RECORD (const struct id, id, map, kind) {
            const void *old = record_find(base, kind, *id);
            bool is_unannounced = kind == NODES && base->local.is_unannounced && is_me(base, *id);
            if (!old || is_unannounced || memcmp(old, id, record_size(kind)) != 0)
                write_record(txn, kind, *id, id), count++;
        }
    }
    return count;
}

bool stored_map_differs(const struct cluster_map *base, const struct cluster_map *map) {
    return !id_equal(base->head.stamp, map->head.stamp) || write_differences(NULL, base, map);
}

enum etcd_outcome stored_map_change(const struct cluster_map *base, struct cluster_map *map,
                                    struct buffer *error) {
    ASSERT(!cluster_map_fault(map) && *base->head.stamp.text);
    struct etcd_txn *txn = begin_from(&base->head);
    map_clear_tombstones(map);
    map->head.version++;
    map->head.stamp = id_random();
    put_head(txn, &map->head);
    write_differences(txn, base, map);
    return etcd_txn_commit(txn, error);
}

/* A map may be too large for one transaction. While it is being written the head has no id, so
 * readers see no cluster, and another writer makes this one fail. */
enum etcd_outcome stored_map_replace(const struct cluster_map *stored, struct cluster_map *map,
                                     struct buffer *error) {
    struct head unfinished = {.stamp = id_random()};
    struct etcd_txn *txn = begin_from(&stored->head);
    for (enum record_kind kind = 0; kind < LEASES; kind++)
        etcd_txn_delete(txn, record_folder(kind));
    if (map)
        put_head(txn, &unfinished);
    else
        etcd_txn_delete(txn, HEAD_KEY);
    enum etcd_outcome outcome = etcd_txn_commit(txn, error);
    if (outcome != ETCD_DONE || !map) return outcome;
    txn = begin_from(&unfinished);
    for (enum record_kind kind = 0; kind < LEASES; kind++)
        EACH_RECORD (const struct id, id, map, kind) {
            write_record(txn, kind, *id, id);
            if (etcd_txn_size(txn) < ETCD_MOST_WRITES) continue;
            outcome = etcd_txn_commit(txn, error);
            if (outcome != ETCD_DONE) return outcome;
            txn = begin_from(&unfinished);
        }
    map->head.seed = id_random();
    map->head.stamp = id_random();
    put_head(txn, &map->head);
    return etcd_txn_commit(txn, error);
}
