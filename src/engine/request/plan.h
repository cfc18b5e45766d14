/* plan.h: which keys and shards some requests use, and how. It needs no client, and is the one
 * answer to that question for prefetching, locking, ACL rules, tracking and COMMAND GETKEYS.
 * Ownership: a zeroed plan is empty, and can be made again and again. Its keys point into requests.
 * Threads:   no locking inside. */
#pragma once
#include "engine/request/request.h"
#include "store/locks/locks.h"

struct planned_key {
    struct key key;
    size_t position; /* Among its request's words. */
    unsigned use;    /* What ACL rules go by. */
    bool is_written; /* Whether the command may change it, which `use` does not always say. */
};

struct plan {
    VECTOR(struct planned_key) keys; /* Those that the words name. */
    struct shard_set shards, written_shards;
    bool needs_token;   /* It may use any other key too. */
    bool is_malformed;  /* A count of keys makes no sense, so `keys` has all that it might mean. */
    bool leads_further; /* A look has found a further key. */

    /* The plan's own. */
    void (*further_keys)(const struct entry *entry, struct plan *plan);
    key_vector references;
};

/* A request must have a command, and the right arity. */
void plan_make(struct plan *plan, const struct request *request);
void plan_make_for_all(struct plan *plan, const struct request *requests, size_t count);
void plan_trim(struct plan *plan); /* Lets go of memory that a huge command needed. */
void plan_free(struct plan *plan);

/* Tries for all the shards that the plan needs in a database, or else for the token. If a value
 * leads to further keys, it adds their shards and starts again. */
bool plan_try_lock(struct plan *plan, struct db *db, int db_id, enum lock_mode mode);

/* A further key is locked, and may be written. ACL rules and tracking go by named keys alone. */
void plan_add_further_key(struct plan *plan, struct slice key);
/* A row's `further_keys` for the keys that a value is linked to: see types/type.h. */
void plan_follow_links(const struct entry *entry, struct plan *plan);
void plan_look_further(struct plan *plan, struct db *db, int db_id); /* With its keys locked. */

/* For a locked lone key whose row has `further_keys`: tries to add the shards that it leads to. If
 * that fails, unlock and make a plan. It uses `plan` as scratch. */
bool plan_try_lock_beyond(struct plan *plan, const struct request *request, struct db *db,
                          int db_id);
