#include "cluster/peers/peers.h"

#include "base/clock.h"
#include "base/log.h"
#include "cluster/peers/agent.h"
#include "cluster/peers/meeting.h"
#include "cluster/peers/relay.h"
#include "cluster/peers/wire.h"
#include "cluster/view/self.h"
#include "cluster/view/view.h"
#include "engine/admission/gates.h"
#include "engine/pubsub/pubsub.h"
#include "formats/resp/resp.h"
#include "replication/replica/upstream.h"
#include "replication/state/backlog.h"
#include "store/keyspace/key.h"
#include "structures/tables/map.h"
#include "sync/mutex.h"

enum {
    TICK_MS = 100,      /* Each pings one node, besides those that are loading or have no lease. */
    PING_MS = 1000,     /* No node is pinged more often. */
    PATIENCE_MS = 1000, /* With a node that has no lease. */
    LONGEST_REDIAL_MS = 1000,
    MOST_EARLY_BYTES = 1024 * 1024,
};

struct peer {
    struct peer_status status; /* Under the mutex. The rest is the thread's own. */
    struct wire *wire;
    struct description description; /* As it was when dialled. */
    int64_t silent_since_ms;        /* 0 while it owes no answer. */
    int64_t asked_ms, dialled_ms;
    struct buffer early; /* Messages for a link that is still being made. */
};

static struct agent agent;
static struct mutex mutex = MUTEX(RANK_LEAF);
static struct map peers; /* By id. It changes under the mutex. */
static struct id cluster;
static _Atomic int64_t sent_count, received_count;

static struct peer *peer_named(struct id id) { return map_get(&peers, slice_of(id.text)); }

static void set_status(struct peer *peer, struct peer_status status) {
    mutex_lock(&mutex);
    peer->status = status;
    mutex_unlock(&mutex);
}

struct peer_status peer_status(struct id node) {
    mutex_lock(&mutex);
    const struct peer *peer = peer_named(node);
    struct peer_status status = peer ? peer->status : (struct peer_status){0};
    mutex_unlock(&mutex);
    return status;
}

struct peer_status peer_own_status(void) {
    bool is_loading = gate_is_closed(GATE_LOADING) || upstream_status().state == LINK_SYNCING;
    return (struct peer_status){.is_connected = true, .offset = backlog_end(), is_loading};
}

struct peer_totals peer_totals(void) {
    return (struct peer_totals){sent_count, received_count};
}

/* Links that others have opened */

static void send_pong(struct wire *wire) {
    struct buffer frame = {0};
    struct peer_status own = peer_own_status();
    resp_write_command(&frame, (struct slice[]){S("PONG"), INT_SLICE(own.offset), S("LOADING")},
                       2 + own.is_loading);
    wire_send(wire, buffer_slice(&frame));
    buffer_free(&frame);
    sent_count++;
}

/* What a later version may send is skipped. */
static bool take_request(struct wire *wire, const struct slice *words, size_t count) {
    received_count++;
    if (count == 3 && slice_is(words[0], "PUBLISH")) pubsub_publish(REACH_NODE, words[1], words[2]);
    if (slice_is(words[0], "PING")) send_pong(wire);
    return true;
}

struct arrival {
    struct task task;
    struct connection connection;
    struct id caller;
};

static void take_arrival(struct task *task) {
    static const struct wire_ops ops = {take_request};
    struct arrival *arrival = CONTAINER_OF(task, struct arrival, task);
    send_pong(wire_adopt(agent.loop, arrival->caller, arrival->connection, &ops));
    memory_free(arrival);
}

void peers_adopt(struct connection connection, struct id caller) {
    loop_post(agent.loop, &NEW(struct arrival, {take_arrival}, connection, caller)->task);
}

/* This node's own links. Nothing may follow the opening until that is answered, since until then
 * the other node reads it as a client's. */

static void await_answer(struct peer *peer) {
    peer->asked_ms = clock_steady_ms();
    if (peer->silent_since_ms) return;
    peer->silent_since_ms = peer->asked_ms;
    struct peer_status status = peer->status;
    status.ping_sent_unix_ms = clock_unix_ms();
    set_status(peer, status);
}

static bool take_answer(struct wire *wire, const struct slice *words, size_t count) {
    struct peer *peer = peer_named(wire_node(wire));
    struct peer_status status = {peer->status.health, true, 0, clock_unix_ms()};
    if (count < 2 || !slice_is(words[0], "PONG") || !number_parse_int(words[1], &status.offset))
        return false;
    status.is_loading = count > 2 && slice_is(words[2], "LOADING");
    received_count++;
    peer->silent_since_ms = 0;
    set_status(peer, status);
    if (peer->early.size) wire_send(wire, buffer_slice(&peer->early));
    buffer_free(&peer->early);
    return true;
}

static void note_end(struct wire *wire) {
    struct peer *peer = peer_named(wire_node(wire));
    peer->wire = NULL;
    await_answer(peer);
    struct peer_status status = peer->status;
    status.is_connected = false;
    set_status(peer, status);
}

static void dial(struct peer *peer, const struct cluster_map *map, const struct node *node) {
    static const struct wire_ops ops = {take_answer, note_end};
    await_answer(peer);
    peer->dialled_ms = peer->asked_ms;
    peer->description = node->description;
    int fd = socket_connect(node->description.ip, node_peer_port(node), 0);
    if (fd < 0) return;
    peer->wire = wire_open(agent.loop, node->id, fd, &ops);
    struct buffer opening = {0};
    meeting_write_opening(&opening, "LINK", map->head.secret, map->local.my_id,
                          slice_of(node->id.text));
    wire_send(peer->wire, buffer_slice(&opening));
    buffer_free(&opening);
}

static void ping(struct peer *peer) {
    await_answer(peer);
    wire_send(peer->wire, S("*1\r\n$4\r\nPING\r\n"));
    sent_count++;
}

static int64_t silence_ms(const struct peer *peer) {
    return peer->silent_since_ms ? clock_steady_ms() - peer->silent_since_ms : 0;
}

static void broadcast(struct slice frames, size_t count) {
    struct table_walk walk = {0};
    for (struct peer *peer; (peer = map_next(&peers, &walk));) {
        if (peer->status.is_connected)
            wire_send(peer->wire, frames);
        else if (silence_ms(peer) < PATIENCE_MS && peer->early.size < MOST_EARLY_BYTES)
            buffer_append(&peer->early, frames);
        else
            continue;
        sent_count += (int64_t)count;
    }
}

/* Keeping the links */

static void judge(struct peer *peer, const struct node *node, bool has_lease) {
    struct peer_status status = peer->status;
    status.health = !has_lease && silence_ms(peer) > PATIENCE_MS             ? FAILED
                    : silence_ms(peer) > MAX(node_timeout_ms(), PATIENCE_MS) ? SILENT
                                                                             : HEALTHY;
    if (status.health == peer->status.health) return;
    if (status.health == FAILED || peer->status.health == FAILED)
        log_write(LOG_NOTICE, "Node %s (%s) %s", node->id.text,
                  *node->description.human_name ? node->description.human_name
                                                : node->description.ip,
                  status.health == FAILED ? "has failed" : "is back");
    set_status(peer, status);
}

static void keep_link(struct peer *peer, const struct cluster_map *map, const struct node *node) {
    bool has_lease = !map->local.is_confirmed || record_find(map, LEASES, node->id);
    int64_t now_ms = clock_steady_ms();
    bool has_moved = memcmp(peer->description.ip, node->description.ip, NAME_SIZE) != 0 ||
                     peer->description.port != node->description.port ||
                     peer->description.tls_port != node->description.tls_port;
    bool is_stuck = peer->silent_since_ms &&
                    now_ms - peer->asked_ms > MAX(node_timeout_ms(), MEETING_PATIENCE_MS);
    if (peer->wire && (has_moved || is_stuck)) wire_close(peer->wire);
    if (!peer->wire && now_ms - peer->dialled_ms >= MIN(silence_ms(peer) / 4, LONGEST_REDIAL_MS))
        dial(peer, map, node);
    bool is_unsettled = !has_lease || peer->status.is_loading;
    if (!peer->silent_since_ms && is_unsettled && now_ms - peer->asked_ms >= PING_MS) ping(peer);
    if (silence_ms(peer) > PATIENCE_MS) buffer_free(&peer->early);
    judge(peer, node, has_lease);
}

static void drop_departed(const struct cluster_map *map) {
    if (!id_equal(cluster, map->head.cluster)) wires_close_all(agent.loop);
    cluster = map->head.cluster;
    struct table_walk walk = {0};
    for (struct peer *peer; (peer = map_next(&peers, &walk));) {
        struct id id;
        id_read(map_key(peer), &id);
        if (map->local.standing == MEMBER && node_named(map, id)) continue;
        if (peer->wire) wire_close(peer->wire);
        buffer_free(&peer->early);
        mutex_lock(&mutex);
        map_remove(&peers, peer);
        mutex_unlock(&mutex);
        walk = (struct table_walk){0};
    }
}

/* Returns the link that has been quiet longest, if any is due for a ping. */
static struct peer *keep_links(void) {
    const struct cluster_map *map = view_acquire();
    struct peer *quietest = NULL;
    drop_departed(map);
    EACH_NODE (node, map) {
        if (is_me(map, node->id) || map->local.standing != MEMBER) continue;
        mutex_lock(&mutex);
        struct peer *peer =
            peer_named(node->id) ?: map_add(&peers, slice_of(node->id.text), sizeof *peer);
        mutex_unlock(&mutex);
        keep_link(peer, map, node);
        if (!peer->silent_since_ms && (!quietest || peer->asked_ms < quietest->asked_ms))
            quietest = peer;
    }
    cluster_map_release(map);
    return quietest && clock_steady_ms() - quietest->asked_ms >= PING_MS ? quietest : NULL;
}

static void tick(struct timer *timer) {
    struct peer *quietest = keep_links();
    if (quietest) ping(quietest);
    loop_set_timer(agent.loop, timer, TICK_MS);
}

static void take_new_map(struct task *task) { keep_links(); }

void peers_note_new_map(void) {
    static struct task task = {take_new_map};
    loop_post(agent.loop, &task);
}

void peers_prepare(void) {
    static struct timer timer = {tick};
    agent_prepare(&agent);
    if (keys_have_slots) relay_open(agent.loop, broadcast);
    loop_set_timer(agent.loop, &timer, 0);
}

void peers_start(void) { agent_start(&agent, "cluster-links"); }
