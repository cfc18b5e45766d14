/* client.h: one connection and what its commands have set.
 * Ownership: its worker creates its buffers, serves it and frees it.
 * Threads:   fields belong to that worker, unless they say otherwise. Another thread may reach a
 *            client only through a registry that it is in, while holding that registry's lock. */
#pragma once
#include "engine/worker.h"
#include "net/connection.h"
#include "net/socket.h"

enum reply_mode { REPLY_ON, REPLY_OFF, REPLY_SKIP_NEXT, REPLY_SKIP_THIS };

/* What CLIENT LIST shows of a client that may be running on another thread. */
struct client_facts {
    _Atomic(const struct known_command *) last_command;
    _Atomic int64_t last_active_ms;
    _Atomic int64_t index, protocol, flags;
    _Atomic int64_t input_size, input_capacity, output_size, output_capacity;
    _Atomic int64_t bytes_in, bytes_out, commands;
};

enum client_flag {
    CLIENT_CLOSING = 1 << 0,     /* Runs nothing more, and closes once its output is sent. */
    CLIENT_INPUT_ENDED = 1 << 1, /* The peer will send nothing more. */
    CLIENT_BACKLOGGED = 1 << 2,  /* Its turn ended with commands still to run. */
    CLIENT_NO_TOUCH = 1 << 3,
    CLIENT_SUBSCRIBED = 1 << 4,
    CLIENT_REPLICA = 1 << 5,
    CLIENT_MASTER = 1 << 6,
};

enum client_kind { KIND_NORMAL, KIND_REPLICA, KIND_PUBSUB, KIND_MASTER };

static inline enum client_kind client_kind(int64_t flags) {
    if (flags & CLIENT_MASTER) return KIND_MASTER;
    if (flags & CLIENT_REPLICA) return KIND_REPLICA;
    return flags & CLIENT_SUBSCRIBED ? KIND_PUBSUB : KIND_NORMAL;
}

struct client {
    struct connection connection;
    struct worker *worker;
    struct task task; /* Gives it a turn. */
    unsigned flags;
    atomic_bool killed; /* By any thread. */

    struct buffer input; /* Only what a turn left over. */
    size_t input_done;
    struct resp_parser parser;
    struct reply reply;
    size_t reply_sent;
    enum reply_mode reply_mode;

    int index; /* The selected database. */
    struct link parked_link;
    unsigned lock_failures; /* In a row, for its next command. */

    struct client_facts facts; /* For any thread. */

    /* Fixed. */
    uint64_t id;
    int64_t created_ms;
    struct address address, local_address;

    /* The roster's lock guards these. */
    struct link roster_link;
    char *name, *library_name, *library_version;
};

/* Takes over a connected socket, from any thread, and gives it to a worker. */
void client_adopt(int fd);
void client_free(struct client *client); /* Not from inside its own command. */

void client_reset(struct client *client); /* Back to how a new connection starts. */
void client_publish_facts(struct client *client);

/* From any thread: gives the client a turn, or disconnects it at once. */
void client_wake(struct client *client);
void client_kill(struct client *client);

static inline struct db *client_db(const struct client *client) { return client->worker->db; }

#define PUBLISH_FACT(client, name, value)                                                          \
    atomic_store_explicit(&(client)->facts.name, value, memory_order_relaxed)
