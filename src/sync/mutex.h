/* mutex.h: a mutex with a rank, which fixes the order of locking.
 *
 * A thread takes the token, then shards, and then mutexes in rising order of rank. So it never
 * holds two of one rank, and never waits for a shard or the token while it holds a mutex. A checked
 * build stops at the first breach, whether or not that run would have deadlocked. */
#pragma once
#include <pthread.h>
#include <stdbool.h>

#include "base/macros.h"

/* Each says what its mutexes guard. */
enum lock_rank {
    RANK_NODES_FILE = 1,    /* Writing nodes.conf. */
    RANK_GUARD,             /* What this node knows of its group's other members, and the fence. */
    RANK_BUSY_SCRIPT,       /* The script that other threads may see and kill. */
    RANK_KEY_WAITERS,       /* Who watches one shard's keys, or is blocked on them. */
    RANK_TRACKING,          /* Who has read one shard's keys; or who listens to which prefixes. */
    RANK_PUBSUB,            /* All subscriptions, and so the order of messages. */
    RANK_MONITORS,          /* The list of monitors. */
    RANK_PAUSE,             /* The pauses in force, and the clients that they hold. */
    RANK_HOT_KEY_SESSION,   /* What HOTKEYS is collecting. */
    RANK_HOT_KEY_STRIPE,    /* The tallies of some keys. */
    RANK_JOURNAL,           /* Merging units of effects, and their sinks. */
    RANK_LOG_SYNC,          /* One sync of the append-only log at a time. */
    RANK_LOG_FILE,          /* The log's open file. */
    RANK_LOG_TAIL,          /* Appended bytes not yet taken for writing. */
    RANK_WAIT_COMMANDS,     /* Clients in WAIT or WAITAOF. */
    RANK_REPLICAS,          /* The list of replicas, their progress, and GATE_REPLICAS. */
    RANK_BACKLOG,           /* The replication stream's bytes. */
    RANK_APPLIER,           /* Whether the master's client exists. */
    RANK_UPSTREAM,          /* The status of the link to the master, and GATE_STALE. */
    RANK_SNAPSHOT_NAME,     /* Giving a snapshot file its name. */
    RANK_SNAPSHOT_OVERFLOW, /* Entries that writers saved early; or their file. */
    RANK_TABLE_TWINS,       /* What tables share with their twins. */
    RANK_BLOB_TWINS,        /* What blobs share with their twins. */
    RANK_STRANDED,          /* The count of bytes that only twins hold. */
    RANK_RELAY,             /* Messages on their way to other nodes. */
    RANK_CLIENT_LIST,       /* The clients, their names and who they are signed in as. */
    RANK_INBOX,             /* One client's messages and late replies. */
    RANK_CLIENT_TASK,       /* Which worker one client is on. */
    RANK_LEAF,              /* A queue, a log or a table under which only memory is allocated. */
    RANK_SLAB_CLASS,        /* One size class's free blocks. */
    RANK_PAGE_POOL,         /* Which pages are free. */
    RANK_COUNT
};

struct mutex {
    pthread_mutex_t native;
#if IS_CHECKED
    enum lock_rank rank;
#endif
};

/* Initialisers. The second spins briefly before it sleeps. */
// clang-format off
#if IS_CHECKED
#define MUTEX(rank)          {PTHREAD_MUTEX_INITIALIZER, rank}
#define ADAPTIVE_MUTEX(rank) {PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP, rank}
#else
#define MUTEX(rank)          {PTHREAD_MUTEX_INITIALIZER}
#define ADAPTIVE_MUTEX(rank) {PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP}
#endif
// clang-format on

void mutex_lock(struct mutex *mutex);
bool mutex_try_lock(struct mutex *mutex);
void mutex_unlock(struct mutex *mutex);
void mutex_wait(struct mutex *mutex, pthread_cond_t *condition); /* As pthread_cond_wait. */

/* These ask about the calling thread. Only a checked build knows, so use them inside ASSERT. */
bool mutex_is_held(const struct mutex *mutex);
bool mutex_none_held(void);
