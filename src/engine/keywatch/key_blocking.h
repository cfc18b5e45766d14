/* key_blocking.h: commands that wait for a key, served first come, first served.
 *
 * A blocking handler looks at each key that blocking_considers, and if none has anything for it:
 *
 *     if (!args->blocker) return reply_null_array(reply);
 *     return block_on_keys(args, &(struct key_wait){...});
 *
 * Whoever next makes one of the keys ready runs the handler again, before unlocking, and mails the
 * reply. So the handler must succeed, or fail, on a key that is ready. */
#pragma once
#include "engine/request/before_unlock.h"
#include "engine/request/request.h"

struct key_wait {
    const struct slice *keys;
    size_t key_count;
    enum value_type type; /* A key is ready when it holds this. */
    int64_t timeout_ms;   /* Or NO_TIMEOUT. */
    bool has_destination; /* Serving it writes to another key. */

    /* Optional, in place of `type`. `entry` is NULL if the key is gone. It must only read. */
    bool (*is_ready)(const struct entry *entry, struct slice key, const struct request *request);
    /* Optional: as many words to run it with next time, such as with "$" made definite. */
    const struct slice *words;
};

enum status block_on_keys(struct args *args, const struct key_wait *wait);

/* Every key on the first run; on the second only those just changed, as others are not locked. */
bool blocking_considers(struct db *db, const struct args *args, struct slice key);

/* Fractional. Gives milliseconds. */
int64_t args_timeout_seconds(struct args *args, int64_t now_ms);
int64_t args_timeout_ms(struct args *args, int64_t now_ms);

/* For the engine. */

/* Whether serving a waiter on this locked key could need the token. */
bool blocking_has_movers(void);
bool blocking_key_has_mover(struct slice key); /* In any database: MOVE and COPY reach others. */

void blocking_key_changed(struct db *db, struct slice key, uint64_t hash);
void blocking_databases_changing(struct db *db, int db_id, int other_db_id);
void blocking_serve(struct db *db, struct before_unlock *pending);
