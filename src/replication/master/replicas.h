/* replicas.h: the replicas that this server feeds: first a snapshot if need be, then the stream.
 * Ownership: a replica's record is the link_ops of its client, and goes with it.
 * Threads:   its client's worker does all its I/O. One lock guards the list, and the fields that
 *            say so. */
#pragma once
#include "engine/client/client.h"
#include "replication/state/backlog.h"
#include "replication/state/history.h"

enum { HOST_LIMIT = 256 };

/* A replica's state at its master:
 *
 *   HANDSHAKE --SYNC, or a PSYNC that cannot continue--> AWAITS_CUT
 *       |                                                    | a snapshot is cut, or it joins one
 *       |                                                    v
 *       | a PSYNC that continues                         AWAITS_FILE
 *       |                                                    | the snapshot is written, or is to be
 *       |                                                    | sent as it is made
 *       v                                                    v
 *    ONLINE <-----------the whole snapshot is read------ RECEIVES_FILE
 *
 * It may be disconnected in any state, and never goes back.
 *
 *   1. It is in the list, and its client has CLIENT_REPLICA, in every state but HANDSHAKE.
 *   2. It has a cursor in the backlog from AWAITS_FILE on, unless it is rdb-only, and none before.
 *   3. It has an open file only in RECEIVES_FILE. With none, its snapshot comes through `pending`.
 *   4. Its worker takes it from RECEIVES_FILE to ONLINE. Every other step needs the token. */
enum replica_state {
    REPLICA_HANDSHAKE,   /* Still an ordinary client, which has sent REPLCONF. */
    REPLICA_AWAITS_CUT,  /* It will get the next snapshot for replicas. */
    REPLICA_AWAITS_FILE, /* It will get the one that is being written. */
    REPLICA_RECEIVES_FILE,
    REPLICA_ONLINE,
};

struct replica {
    struct link_ops link_ops;
    struct client *client;

    /* Fixed once it is registered. */
    char host[HOST_LIMIT];
    int64_t port;
    char node_id[HISTORY_ID_DIGITS + 1]; /* In a cluster. */
    bool has_psync2;                     /* It said "capa psync2". */
    bool has_eof; /* It said "capa eof": it can take a snapshot of unknown size. */
    enum dialect { REDIS_DIALECT, VALKEY_DIALECT, ANY_DIALECT } dialect; /* Of fields' deadlines. */
    enum { WANTS_ALL, WANTS_FUNCTIONS, WANTS_NOTHING } filter;
    bool is_rdb_only; /* It wants the snapshot and no stream, as a backup does. */
    bool never_acks;  /* It sent SYNC, not PSYNC. */

    /* Under the lock. */
    struct link link;
    enum replica_state state;
    struct buffer pending; /* Bytes to send before anything else. */
    bool is_being_fed;     /* The saver has more of its snapshot to add to those. */
    bool awaits_first_ack; /* It finds its snapshot's end only if nothing follows that. */
    int file;
    off_t file_size;
    int64_t acked_offset, synced_offset; /* Applied, and in its own log on disk. -1 until told. */
    int64_t heard_ms;

    struct cursor cursor;

    /* Only its worker touches these. */
    struct buffer chunk;
    size_t chunk_sent;
    off_t file_sent;
};

struct replica *replica_of(struct client *client); /* Makes the record if there is none. */

void replicas_lock(void);
void replicas_unlock(void);

/* With the lock. */
struct link *replicas_list(void);
#define EACH_REPLICA(each) LINK_EACH (struct replica, each, replicas_list(), link)
void replica_register(struct replica *replica, enum replica_state state); /* Ends HANDSHAKE. */
void replica_set_state(struct replica *replica, enum replica_state state);
void replica_queue(struct replica *replica, struct slice bytes);
PRINTF_LIKE(2, 3) void replica_queue_line(struct replica *replica, const char *format, ...);

/* With the lock, or on the replica's worker. */
void replica_drop(struct replica *replica, const char *reason);

/* The rest take the lock themselves. */
void replicas_drop_all(const char *reason);
void replicas_feed(struct slice bytes); /* To each that is being fed. Waits for the slowest. */
void replicas_check_links(void);        /* Once a second: keeps links alive, and drops dead ones. */

struct replica_counts {
    int64_t connected;
    int64_t good;          /* Online, and heard from within min-replicas-max-lag. */
    int64_t acked, synced; /* As far as the offset that was asked about. */
    int64_t behind;        /* Online, and able to acknowledge that offset, but yet to. */
};

struct replica_counts replicas_count(int64_t offset);

bool replicas_node_has(const char *node_id, int64_t offset); /* Whether it has acknowledged that. */

/* Before the workers start. It is told of each acknowledgement from a node, with no lock held. */
void replicas_set_listener(void (*on_ack)(const char *node_id, int64_t offset));
void replica_note_ack(struct replica *replica, int64_t acked, int64_t synced); /* On its worker. */

/* Closes GATE_REPLICAS while a master has fewer good replicas than min-replicas-to-write. */
void replicas_update_gate(void);
int64_t replicas_required(void); /* By the min-replicas settings. */
