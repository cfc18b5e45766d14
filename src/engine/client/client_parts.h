/* client_parts.h: the state that other modules keep inside a client, under their names. */
#pragma once
#include <stdatomic.h>

#include "engine/client/mail_page.h"
#include "engine/request/request.h"
#include "net/loop.h"
#include "sync/mutex.h"

/* inbox.h */
struct inbox {
    struct mutex mutex;
    struct buffer bytes;
    struct mail_span shared; /* It follows `bytes`. */
    size_t answer_at;        /* How much came before the claim of the client's wait. */
    bool closed;
    atomic_bool has_mail;
    bool is_woken;                 /* Since it was last drained. */
    const struct burst *bursts[3]; /* Those that will wake it as they end. */
};

/* The subscribers that a pipelining publisher has yet to wake. */
struct burst {
    VECTOR(struct client *) receivers;
    int64_t since_ticks;
};

/* client_wait.h */
enum { WAIT_IDLE, WAIT_OPEN, WAIT_CLAIMED, WAIT_ANSWERED };

struct wait {
    _Atomic int state;
    /* Fixed while it lasts, so whoever has the claim may read them. */
    const struct wait_kind *kind;
    void *details; /* One block, which is freed when nobody can be reading it. */
    bool resp3, silent, has_timeout;
    struct timer timer;
    int64_t ticks;        /* The time that serving it took, set by whoever has the claim. */
    bool is_last;         /* Set likewise: the connection closes after the answer. */
    unsigned served_term; /* Set likewise: the fence's, if the answer tells of data. */
};

/* admission/acl_check.h */
struct client_auth {
    struct user *user; /* Set under the client list's lock. NULL if the server made this client. */
    bool is_signed_in;
    uint64_t found_in;        /* The directory's generation when `user` was looked up. */
    uint64_t unrestricted_in; /* Equal to that, if the user may do anything. */
};

/* keywatch/tracking.h */
enum tracking_mode {
    TRACKING_ON = 1 << 0,
    TRACKING_BROADCAST = 1 << 1,
    TRACKING_OPT_IN = 1 << 2,
    TRACKING_OPT_OUT = 1 << 3,
    TRACKING_NO_LOOP = 1 << 4,
    TRACKING_REDIRECT_BROKEN = 1 << 5,
};

/* exec/durability.h */
struct write_positions {
    uint64_t in_log;
    int64_t in_stream;
};

/* exec/withholding.h */
struct withheld {
    unsigned term; /* The fence's, when its commands on data ran. 0 if all its output may leave. */
    bool tells_of_writes;
    size_t cleared; /* This much of its output may leave. */
    struct {
        size_t size; /* This much more may, once the replicas have reached the offset. */
        uint64_t units;
        int64_t offset;
    } next;
};

/* exec/transaction.h */
struct transaction {
    VECTOR(struct request) requests; /* Their words are copies. */
    size_t bytes;
    unsigned any_flags, all_flags; /* Those that any request's command has, and that all have. */
    bool doomed;                   /* A command was refused, so EXEC will be. */
    bool has_selected;             /* For ACL rules: a queued SELECT has chosen `db_id`. */
    int db_id;
};
