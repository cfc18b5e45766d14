#include "replication/master/replicas.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "base/log.h"
#include "engine/admission/gates.h"
#include "engine/exec/dispatch.h"
#include "engine/stats/statistics.h"
#include "replication/state/role.h"
#include "replication/state/timeout.h"
#include "settings/settings.h"
#include "store/keyspace/lock_rules.h"
#include "sync/counter.h"
#include "sync/mutex.h"

enum { CHUNK_SIZE = 128 * 1024, CHUNKS_PER_TURN = 64, MOST_PENDING = 1024 * 1024 };

static _Atomic int64_t min_replicas, max_lag_seconds = 10; /* Settings. */

static struct link replicas = LINK_LIST(replicas);
static struct mutex mutex = MUTEX(RANK_REPLICAS);
static pthread_cond_t has_room = PTHREAD_COND_INITIALIZER; /* In some replica's `pending`. */

void replicas_lock(void) { mutex_lock(&mutex); }
void replicas_unlock(void) { mutex_unlock(&mutex); }

struct link *replicas_list(void) {
    ASSERT(mutex_is_held(&mutex));
    return &replicas;
}

static struct replica *record_of(const struct client *client) {
    ASSERT(client->link_ops && !(client->flags & CLIENT_MASTER));
    return CONTAINER_OF(client->link_ops, struct replica, link_ops);
}

static bool may_follow(enum replica_state from, enum replica_state to) {
    return to == from + 1 || (from == REPLICA_HANDSHAKE && to == REPLICA_ONLINE);
}

void replica_set_state(struct replica *replica, enum replica_state state) {
    ASSERT(mutex_is_held(&mutex) && link_is_listed(&replica->link));
    ASSERT(may_follow(replica->state, state));
    ASSERT(replica->state == REPLICA_RECEIVES_FILE || thread_uses_token());
    ASSERT(replica->file < 0 || state == REPLICA_RECEIVES_FILE);
    replica->state = state;
}

void replica_queue(struct replica *replica, struct slice bytes) {
    ASSERT(mutex_is_held(&mutex));
    buffer_append(&replica->pending, bytes);
    client_wake(replica->client);
}

void replica_queue_line(struct replica *replica, const char *format, ...) {
    ASSERT(mutex_is_held(&mutex));
    va_list values;
    va_start(values, format);
    buffer_vprintf(&replica->pending, format, values);
    va_end(values);
    client_wake(replica->client);
}

void replica_drop(struct replica *replica, const char *reason) {
    if (replica->client->killed) return;
    log_write(LOG_WARNING, "Disconnecting replica %s:%" PRId64 ": %s", replica->host, replica->port,
              reason);
    client_kill(replica->client);
}

void replicas_drop_all(const char *reason) {
    replicas_lock();
    EACH_REPLICA (replica) replica_drop(replica, reason);
    replicas_unlock();
}

/* Sending */

static bool is_fed(const struct replica *replica) {
    return replica->is_being_fed && !replica->client->killed;
}

static bool any_is_full(void) {
    EACH_REPLICA (replica)
        if (is_fed(replica) && replica->pending.size > MOST_PENDING) return true;
    return false;
}

void replicas_feed(struct slice bytes) {
    ASSERT(!thread_uses_token() && !thread_holds_a_shard());
    replicas_lock();
    while (any_is_full()) mutex_wait(&mutex, &has_room);
    EACH_REPLICA (replica)
        if (is_fed(replica)) replica_queue(replica, bytes);
    replicas_unlock();
}

static const char too_far_behind[] = "it is further behind than the backlog can hold";

static void note_sign_of_life(struct replica *replica) {
    replicas_lock();
    replica->heard_ms = clock_steady_ms();
    replicas_unlock();
}

static void finish_file(struct replica *replica) {
    log_write(LOG_NOTICE, "Synchronization with replica %s:%" PRId64 " succeeded", replica->host,
              replica->port);
    if (replica->file >= 0) close(replica->file);
    replicas_lock();
    replica->file = -1;
    replica_set_state(replica, REPLICA_ONLINE);
    replicas_unlock();
    replicas_update_gate();
    if (replica->is_rdb_only) replica->client->flags |= CLIENT_CLOSING;
}

static ssize_t read_file(struct replica *replica, char *bytes) {
    ASSERT(replica->file >= 0 && mutex_none_held());
    ssize_t size = pread(replica->file, bytes, CHUNK_SIZE, replica->file_sent);
    if (size <= 0) return -1;
    replica->file_sent += size;
    note_sign_of_life(replica); /* Its socket has taken the previous chunk. */
    return size;
}

static void take_pending(struct replica *replica) {
    ASSERT(mutex_is_held(&mutex));
    if (!replica->pending.size) return;
    buffer_free(&replica->chunk);
    replica->chunk = replica->pending;
    replica->pending = (struct buffer){0};
    if (replica->state == REPLICA_RECEIVES_FILE) replica->heard_ms = clock_steady_ms();
    pthread_cond_signal(&has_room);
}

/* Returns whether there is anything to send. */
static bool fill_chunk(struct replica *replica) {
    ASSERT(replica->chunk_sent == replica->chunk.size);
    struct buffer *chunk = &replica->chunk;
    chunk->size = replica->chunk_sent = 0;
    replicas_lock();
    enum replica_state state = replica->state;
    bool must_wait = state < REPLICA_RECEIVES_FILE || replica->is_being_fed;
    bool wants_stream = !replica->is_rdb_only && !replica->awaits_first_ack;
    take_pending(replica);
    replicas_unlock();
    if (chunk->size || must_wait) return chunk->size > 0;

    bool has_file = state == REPLICA_RECEIVES_FILE && replica->file_sent < replica->file_size;
    if (state == REPLICA_RECEIVES_FILE && !has_file) finish_file(replica);
    if (!has_file && !wants_stream) return false;
    char *bytes = buffer_reserve(chunk, CHUNK_SIZE);
    ssize_t size =
        has_file ? read_file(replica, bytes) : backlog_read(&replica->cursor, bytes, CHUNK_SIZE);
    if (size < 0) replica_drop(replica, has_file ? "its snapshot cannot be read" : too_far_behind);
    chunk->size = (size_t)MAX(size, 0);
    return size > 0;
}

static bool send_chunks(struct client *client) {
    struct replica *replica = record_of(client);
    for (int i = 0; i < CHUNKS_PER_TURN; i++) {
        if (replica->chunk_sent == replica->chunk.size && !fill_chunk(replica)) return false;
        struct slice unsent = slice_skip(buffer_slice(&replica->chunk), replica->chunk_sent);
        ssize_t sent = connection_write(&client->connection, unsent);
        if (sent == CONNECTION_ENDED) {
            client_kill(client);
            return false;
        }
        replica->chunk_sent += (size_t)sent;
        tally_add(&client->facts.bytes_out, sent);
        statistics_add(ENGINE_REPLICATION_BYTES_OUT, sent);
        if (sent == 0) break;
    }
    return true;
}

static void wake(struct cursor *cursor) {
    client_wake(CONTAINER_OF(cursor, struct replica, cursor)->client);
}

/* Receiving */

static void (*ack_listener)(const char *node_id, int64_t offset);

void replicas_set_listener(void (*on_ack)(const char *node_id, int64_t offset)) {
    ack_listener = on_ack;
}

void replica_note_ack(struct replica *replica, int64_t acked, int64_t synced) {
    replicas_lock();
    replica->acked_offset = MAX(replica->acked_offset, acked);
    replica->synced_offset = MAX(replica->synced_offset, synced);
    replica->heard_ms = clock_steady_ms();
    replica->awaits_first_ack &= replica->is_being_fed;
    replicas_unlock();
    if (ack_listener && *replica->node_id && !replica->client->killed)
        ack_listener(replica->node_id, acked);
}

/* A reply would land in the middle of the stream, so a replica gets none. */
static bool run(struct client *client, const struct request *request, struct slice frame) {
    if (!(client->flags & CLIENT_REPLICA))
        return !request->count || dispatch(client, request) != OUTCOME_LATER;
    bool is_keep_alive = !request->count || slice_is(request->words[0], "ping");
    if (is_keep_alive) {
        note_sign_of_life(record_of(client));
    } else if (slice_is(request->words[0], "replconf")) {
        size_t mark = reply_mark(&client->reply);
        bool has_run = dispatch(client, request) != OUTCOME_LATER;
        reply_rewind(&client->reply, mark);
        return has_run;
    } else {
        replica_drop(record_of(client), "it sent a command that is not for replicas");
    }
    return true;
}

static void end(struct client *client) {
    struct replica *replica = record_of(client);
    replicas_lock();
    link_remove(&replica->link);
    pthread_cond_signal(&has_room);
    replicas_unlock();
    if (replica->state != REPLICA_HANDSHAKE && !replica->is_rdb_only)
        log_write(LOG_NOTICE, "Connection with replica %s:%" PRId64 " lost", replica->host,
                  replica->port);
    backlog_detach(&replica->cursor);
    if (replica->file >= 0) close(replica->file);
    buffer_free(&replica->pending);
    buffer_free(&replica->chunk);
    memory_free(replica);
    client->link_ops = NULL;
}

struct replica *replica_of(struct client *client) {
    if (client->link_ops) return record_of(client);
    struct replica *replica = NEW(struct replica, {.run = run, .end = end}, client, .file = -1,
                                  .acked_offset = -1, .synced_offset = -1, .cursor.wake = wake);
    snprintf(replica->host, sizeof replica->host, "%.*s",
             SLICE_ARGS(address_host(&client->address)));
    client->link_ops = &replica->link_ops;
    return replica;
}

void replica_register(struct replica *replica, enum replica_state state) {
    ASSERT(mutex_is_held(&mutex) && !link_is_listed(&replica->link));
    ASSERT(!(replica->client->flags & CLIENT_REPLICA));
    replica->heard_ms = clock_steady_ms();
    replica->link_ops.send = send_chunks;
    replica->client->flags |= CLIENT_REPLICA;
    link_append(&replicas, &replica->link);
    replica_set_state(replica, state);
}

/* Timeouts and counts */

/* One that holds up the saver must go before the others that it starves give up. */
static int64_t patience_ms(const struct replica *replica) {
    EACH_REPLICA (other)
        if (replica->is_being_fed && other != replica && is_fed(other))
            return replication_timeout_ms() / 2;
    return replication_timeout_ms() + 1000;
}

void replicas_check_links(void) {
    int64_t now_ms = clock_steady_ms();
    replicas_lock();
    EACH_REPLICA (replica) {
        if (backlog_has_lost(&replica->cursor)) {
            replica_drop(replica, too_far_behind);
        } else if (replica->state < REPLICA_RECEIVES_FILE) {
            replica->heard_ms = now_ms;
            replica_queue_line(replica, "\n");
        } else if (replica->is_being_fed && !replica->pending.size) {
            replica->heard_ms = now_ms; /* The saver is waiting for another. */
        } else if (now_ms - replica->heard_ms > patience_ms(replica) &&
                   !(replica->never_acks && replica->state == REPLICA_ONLINE)) {
            replica_drop(replica, "it has timed out");
        }
    }
    replicas_unlock();
}

static struct replica_counts count(int64_t offset) {
    struct replica_counts counts = {0};
    int64_t now_ms = clock_steady_ms();
    EACH_REPLICA (replica) {
        if (replica->client->killed) continue;
        counts.connected++;
        if (replica->state != REPLICA_ONLINE) continue;
        counts.good += (now_ms - replica->heard_ms) / 1000 <= max_lag_seconds;
        counts.acked += replica->acked_offset >= offset;
        counts.synced += replica->synced_offset >= offset;
        counts.behind += replica->acked_offset < offset && !replica->never_acks;
    }
    return counts;
}

struct replica_counts replicas_count(int64_t offset) {
    replicas_lock();
    struct replica_counts counts = count(offset);
    replicas_unlock();
    return counts;
}

bool replicas_node_has(const char *node_id, int64_t offset) {
    bool has = false;
    replicas_lock();
    EACH_REPLICA (replica)
        has |= replica->state == REPLICA_ONLINE && replica->acked_offset >= offset &&
               strcmp(replica->node_id, node_id) == 0;
    replicas_unlock();
    return has;
}

/* min-replicas-to-write */

int64_t replicas_required(void) { return max_lag_seconds ? min_replicas : 0; }

/* The gate changes under the lock, so that of two racing updates the later one wins. */
void replicas_update_gate(void) {
    replicas_lock();
    if (!role_is_replica() && count(0).good < replicas_required())
        gate_close(GATE_REPLICAS, "NOREPLICAS Not enough good replicas to write.");
    else
        gate_open(GATE_REPLICAS);
    replicas_unlock();
}

static const char *apply_gate(void) {
    replicas_update_gate();
    return NULL;
}

// clang-format off
const struct setting min_replicas_settings[] = {
    {"min-replicas-to-write", SETTING_INT, &min_replicas, 0, INT32_MAX,
     .alias = "min-slaves-to-write", .apply = apply_gate,
     .summary = "A master refuses writes while it has fewer good replicas than this."},
    {"min-replicas-max-lag", SETTING_INT, &max_lag_seconds, 0, INT32_MAX,
     .alias = "min-slaves-max-lag", .apply = apply_gate,
     .summary = "A replica is good if it has answered within this many seconds."},
    {0},
};
// clang-format on
