/* aftermath.h: what a command, transaction or script leaves to be done once it has ended.
 * It is all done before the shards are unlocked, so nobody sees the one without the other.
 * Threads: it belongs to a `struct db`, and so to that db's thread. */
#pragma once
#include "memory/buffer.h"
#include "memory/vector.h"
#include "store/db.h"
#include "structures/tables/map.h"

struct ready_key {
    int index;
    struct slice *key; /* From words_copy. */
};

struct letter {
    bool sharded;
    struct slice *words; /* The channel and the message, from words_copy. */
};

struct aftermath {
    VECTOR(struct ready_key) ready_keys; /* Changed keys that clients are blocked on. */
    VECTOR(struct letter) letters;       /* Messages to publish. */
    size_t letter_bytes;
    struct map broadcast_keys; /* Changed keys for broadcast tracking, each with who changed it. */
};

struct aftermath *aftermath_of(struct db *db); /* To add to. */

void aftermath_observe_store(void); /* Call it once, at start. */
