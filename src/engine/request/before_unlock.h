/* before_unlock.h: what a command, transaction or script leaves to be done once it has ended.
 * It is all done before the unlock, so no client sees a write without its consequences.
 * Threads: it belongs to a `struct db`, and so to that db's thread. */
#pragma once
#include "memory/buffer.h"
#include "memory/vector.h"
#include "store/db.h"
#include "structures/tables/map.h"

struct ready_key {
    int db_id;
    struct slice *key; /* From words_copy. */
};

struct changed_key {
    int db_id;
    bool expired;
    struct slice *key; /* From words_copy. */
};

struct pending_message {
    bool sharded, is_relayed;
    struct slice *words; /* The channel and the message, from words_copy. */
};

struct before_unlock {
    VECTOR(struct ready_key) ready_keys;     /* Changed keys that clients are blocked on. */
    VECTOR(struct pending_message) messages; /* Messages to publish. */
    size_t message_bytes;
    VECTOR(struct changed_key)
    changed_keys; /* An optimistic script's, which watchers and trackers have yet to hear of. */
    struct map broadcast_keys; /* Changed keys for broadcast tracking, each with who changed it. */
};

struct before_unlock *before_unlock_of(struct db *db); /* To add to. */
struct before_unlock *before_unlock_if_any(struct db *db);
void before_unlock_discard(struct db *db); /* For a script that has been undone. */
