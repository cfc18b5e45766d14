/* client.h: one connection and what its commands have set.
 * Ownership: the worker that runs its reactor serves it and frees it.
 * Threads:   fields belong to that worker, unless they say otherwise. Another thread may reach a
 *            client only through a registry that it is in, while holding that registry's lock. */
#pragma once
#include "engine/client/client_parts.h"
#include "engine/client/link_ops.h"
#include "engine/client/reactor.h"
#include "net/connection.h"
#include "net/socket.h"
#include "structures/tables/map.h"
#include "sync/mutex.h"

enum topic_kind { TOPIC_CHANNEL, TOPIC_PATTERN, TOPIC_SHARD_CHANNEL, TOPIC_KINDS };
enum reply_mode { REPLY_ON, REPLY_OFF, REPLY_SKIP_NEXT, REPLY_SKIP_THIS };
enum restart { NO_RESTART, RESTART, RESTART_AS_BUSY };

/* What CLIENT LIST shows of a client that may be running on another thread. */
struct client_facts {
    _Atomic(const struct known_command *) last_command;
    _Atomic int64_t last_active_ms;
    _Atomic int64_t db_id, protocol, flags, worker_id;
    _Atomic int64_t input_size, input_capacity, output_size, output_capacity, output_peak;
    _Atomic int64_t running_input; /* What its turn had left to run, as the latest batch began. */
    _Atomic int64_t word_bytes;    /* Of a command that is blocked, or that asks for these facts. */
    _Atomic int64_t shared_strings, shared_size, orphaned_size; /* Its output's splices. */
    atomic_bool wants_orphans_counted;                          /* By any thread. */
    _Atomic int64_t bytes_in, bytes_out, reads, commands, memory;
    _Atomic int64_t batches, batched_requests;
    _Atomic int64_t subscriptions[TOPIC_KINDS], watches, queued_commands, queued_bytes;
};

enum client_flag {
    CLIENT_CLOSING = 1 << 0,     /* Runs nothing more, and closes once its output is sent. */
    CLIENT_INPUT_ENDED = 1 << 1, /* The peer will send nothing more. */
    CLIENT_BACKLOGGED = 1 << 2,  /* Its turn ended with commands still to run. */
    CLIENT_NO_TOUCH = 1 << 3,
    CLIENT_SUBSCRIBED = 1 << 4,
    CLIENT_REPLICA = 1 << 5,
    CLIENT_MASTER = 1 << 6,
    CLIENT_REPLAYING = 1 << 7, /* Its commands have already happened elsewhere, so must succeed. */
    CLIENT_IN_MULTI = 1 << 8,
    CLIENT_NESTED = 1 << 9, /* The running command is part of an EXEC or a script. */
    CLIENT_BLOCKED = 1 << 10,
    CLIENT_TRACKING = 1 << 11,
    CLIENT_CACHING_CHOICE = 1 << 12, /* CLIENT CACHING came just before. */
    CLIENT_PARKED = 1 << 13,         /* Its next command could not get a lock. */
    CLIENT_NO_EVICT = 1 << 14,
    CLIENT_MONITOR = 1 << 15,
    CLIENT_FOLLOWS_REDIRECTS = 1 << 16,  /* CLIENT CAPA redirect. RESET leaves it. */
    CLIENT_READS_FROM_REPLICA = 1 << 17, /* READONLY. */
    CLIENT_IMPORT_SOURCE = 1 << 18,
    CLIENT_WANTS_DEBUGGER = 1 << 19,  /* So its scripts must not run. */
    CLIENT_ASKING = 1 << 20,          /* ASKING came just before, or before its MULTI. */
    CLIENT_IMPORTS_SLOTS = 1 << 21,   /* It replays the keys of slots that are moving here. */
    CLIENT_ON_PROBATION = 1 << 22,    /* It is past maxclients, and is woken until it has gone. */
    CLIENT_OUTLASTS_MASTER = 1 << 23, /* It is about the group, so a failover does not close it. */
    CLIENT_READS_OWN_LOG = 1 << 24,   /* It replays a log that Cinnabar wrote, and not Redis. */
};

enum client_kind { KIND_NORMAL, KIND_REPLICA, KIND_PUBSUB, KIND_MASTER };

static inline enum client_kind client_kind(int64_t flags) {
    if (flags & CLIENT_MASTER) return KIND_MASTER;
    if (flags & CLIENT_REPLICA) return KIND_REPLICA;
    return flags & CLIENT_SUBSCRIBED ? KIND_PUBSUB : KIND_NORMAL;
}

/* Takes over a client's connection as the client is freed, on its worker. */
struct heir {
    void (*inherit)(struct heir *heir, struct connection connection);
};

struct client {
    struct connection connection;
    struct reactor *reactor;
    struct worker *worker;   /* The one that is giving it a turn, or that last did. */
    struct task task;        /* Gives it a turn. */
    struct mutex task_mutex; /* Over posting that, and over changing `reactor`. */

    /* Its reactor's, even while that has gone on without it. */
    bool is_running;        /* A worker is inside its commands, so it gets no other turn. */
    struct task homecoming; /* That worker has finished them, but has been relieved meanwhile. */
    struct link reactor_link, parked_link;
    struct link held_link; /* In its reactor's `held` or `withheld`. */
    unsigned shedding_seen;

    unsigned flags;
    atomic_bool killed; /* By any thread. */
    _Atomic unsigned references;
    struct client_auth auth;

    struct buffer input; /* Only what a turn left over. */
    size_t input_done;
    size_t read_size; /* Raised by a large frame, for as long as reads stay large. Or 0. */
    struct resp_parser parser;
    struct reply reply;
    size_t reply_sent;
    enum reply_mode reply_mode;
    int64_t over_soft_limit_ms; /* Since when, or 0. */
    bool counted_as_replica;    /* Which total has its `facts.memory`. */
    bool has_reserved;          /* It has grown since `maxmemory-clients` was last checked. */
    size_t orphaned_bytes;      /* Of shared strings in its reply that no key holds any more. */
    struct inbox inbox;
    struct burst burst;
    uint64_t seen_units; /* Its output may tell of this many units of effects. */
    unsigned ran_flags;  /* Those of any command that it has run since output was last sent. */
    struct write_positions last_write; /* Unless `ran_flags` shows a later one. */
    struct withheld withheld;
    struct link_ops *link_ops; /* NULL for an ordinary client. */

    struct heir *heir; /* NULL if the connection is to be closed. */
    int db_id;
    unsigned lock_failures; /* In a row, for its next command. */
    enum restart restart;   /* Whether that is a script that has been undone. */

    struct transaction transaction;
    VECTOR(struct key_waiter *) watches;
    size_t watched_bytes;
    atomic_bool watch_broken; /* By any writer. */
    struct wait wait;
    struct map subscriptions[TOPIC_KINDS];
    atomic_bool has_lost_channels; /* By any thread: the slot of a shard channel has left. */
    struct {
        _Atomic unsigned mode; /* These two are for any thread. */
        _Atomic uint64_t redirect_id;
        struct map prefixes;
    } tracking;

    struct client_facts facts; /* For any thread. */

    /* Fixed. */
    uint64_t id;
    int64_t created_ms;
    struct address address, local_address;

    /* The client list's lock guards these. */
    struct link list_link;
    size_t exempt_bytes; /* What it held when it was evicted. */
    char *name, *library_name, *library_version;
};

void client_init(struct client *client, struct reactor *reactor); /* For a zeroed one. */

/* Between its turns, unless it is parked or held. */
void client_move(struct client *client, struct reactor *to);

/* Keep its memory, though not its connection, for another thread. */
void client_retain(struct client *client);
void client_release(struct client *client);

/* These copy fields to `facts`. Publish what a command has set before its reply leaves. */
void client_publish_state(struct client *client);
void client_publish_buffers(struct client *client);
void client_publish_facts(struct client *client); /* Both. */

/* From any thread. Finding the shared strings that no key holds any more takes a pass over them
 * all, so `facts.orphaned_size` is brought up to date only in the turn after this call. */
void client_review_shared_output(struct client *client);

/* From any thread: gives the client a turn, or disconnects it at once. */
void client_wake(struct client *client);
void client_kill(struct client *client);

#define ASSERT_SERVES(client) ASSERT(worker_is_current((client)->worker))

static inline struct db *client_db(const struct client *client) { return client->worker->db; }

static inline size_t client_output_size(const struct client *client) {
    return reply_size(&client->reply) - client->reply_sent;
}

/* Whether it may have written since `last_write` was set. A script's commands count one by one. */
static inline bool client_has_new_write(const struct client *client) {
    return client->ran_flags & (CMD_WRITE | CMD_MAY_REPLICATE);
}

/* Its output now tells of data, as of one of the fence's terms. The earliest counts. */
static inline void client_note_term(struct client *client, unsigned term, bool writes) {
    if (!client->withheld.term) client->withheld.term = term;
    client->withheld.tells_of_writes |= writes;
}

bool client_needs_password(const struct client *client);
const char *client_user_name(const struct client *client); /* Or with the client list's lock. */

/* A RESP2 subscriber could not tell replies from messages. */
static inline bool client_hears_only_messages(const struct client *client) {
    return client->flags & CLIENT_SUBSCRIBED && !client->reply.resp3;
}

/* The id that its invalidations go to: 0 for itself, or -1 if it is not tracking. */
static inline int64_t client_redirection(const struct client *client) {
    return client->tracking.mode ? (int64_t)client->tracking.redirect_id : -1;
}

#define PUBLISH_FACT(client, name, value)                                                          \
    atomic_store_explicit(&(client)->facts.name, value, memory_order_relaxed)

/* Whether the request would join its transaction, and not run now. */
static inline bool client_queues(const struct client *client, const struct request *request) {
    return client->flags & CLIENT_IN_MULTI && !(request->command->row.flags & CMD_NEVER_QUEUED);
}
