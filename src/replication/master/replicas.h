/* replicas.h: the replicas that this server feeds: first a snapshot if need be, then the stream.
 * Ownership: a replica's record is the link_ops of its client, and goes with it.
 * Threads:   its client's worker does all its I/O. One lock, which comes before the backlog's,
 * guards the list and the fields that say so. */
#pragma once
#include "engine/client/client.h"
#include "replication/state/backlog.h"
#include "replication/state/history.h"

enum { HOST_LIMIT = 256 };

enum replica_state {
    REPLICA_HANDSHAKE,   /* Still an ordinary client, that has sent REPLCONF. */
    REPLICA_AWAITS_CUT,  /* The next snapshot will be its own. */
    REPLICA_AWAITS_FILE, /* Its cursor is at the cut of the one being written. */
    REPLICA_RECEIVES_FILE,
    REPLICA_ONLINE,
};

struct replica {
    struct link_ops link_ops;
    struct client *client;

    /* Fixed once it is enlisted. */
    char host[HOST_LIMIT];
    int64_t port;
    bool has_psync2;              /* It said "capa psync2". */
    bool is_rdb_only, never_acks; /* One that sent SYNC never acknowledges. */

    /* Under the lock. */
    struct link link;
    enum replica_state state;
    struct buffer pending_lines; /* Lines to send before anything else. */
    int file;
    off_t file_size;
    int64_t acked_offset, synced_offset; /* Applied, and in its own log on disk. -1 until told. */
    int64_t heard_ms;

    struct cursor cursor;

    /* Its worker's. */
    struct buffer chunk;
    size_t chunk_sent;
    off_t file_sent;
};

struct replica *replica_of(struct client *client); /* Makes the record if there is none. */

/* With the lock. */
void replicas_lock(void);
void replicas_unlock(void);
struct link *replicas_list(void);
#define EACH_REPLICA(replica) LINK_EACH (struct replica, replica, replicas_list(), link)
void replica_register(struct replica *replica, enum replica_state state);
PRINTF_LIKE(2, 3) void replica_queue_line(struct replica *replica, const char *format, ...);
void replica_drop(struct replica *replica, const char *reason);

/* Without it. */
void replicas_drop_all(const char *reason);
void replicas_check_links(void); /* Once a second: keeps links alive, and drops dead ones. */

struct replica_counts {
    int64_t connected, good;
    int64_t acked, synced; /* As far as the offset that was asked about. */
    int64_t behind;        /* Online, and able to acknowledge that offset, but yet to. */
};

struct replica_counts replicas_count(int64_t offset);

/* Closes GATE_REPLICAS while a master has fewer good replicas than min-replicas-to-write. */
void replicas_update_gate(void);
bool replicas_are_required(void); /* Whether the min-replicas settings are in force. */

int64_t replicas_bytes_out(void); /* Sent to all replicas, since the last reset. */
void replicas_reset_bytes_out(void);
