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
#include "engine/client/client_wait.h"
#include "engine/request/before_unlock.h"
#include "engine/request/request.h"
#include "store/changelog/change_hooks.h"

struct key_wait {
    const struct slice *keys;
    size_t key_count;
    enum value_type type; /* A key is ready when it holds this. */
    int64_t timeout_ms;   /* Or NO_TIMEOUT. */
    bool has_destination; /* Serving it writes to another key. */

    /* Optional, in place of `type`. `entry` is NULL if the key is gone. It must only read. */
    bool (*is_ready)(const struct entry *entry, struct slice key, const struct request *request,
                     int64_t now_ms);
    /* Optional, if time alone can make a key ready: in how many milliseconds to ask this again, or
     * at most 0 if it is ready now. It may tidy the value. `keys` must lie among the words. */
    int64_t (*time_to_next_look)(struct db *db, struct slice key, const struct request *request);
    /* Optional: as many words to run it with next time, such as with "$" made definite. */
    const struct slice *words;
};

enum status block_on_keys(struct args *args, const struct key_wait *wait);

/* On the first run, true for every key. On the second, only for those that the writer changed,
 * since it has not locked the others. */
bool blocking_considers(struct db *db, const struct args *args, struct slice key);

/* For the engine. */

/* Serving a blocked BLMOVE writes to its destination, which the writer that wakes it has not
 * locked. The second looks in every database, since MOVE and COPY reach others. */
bool blocking_has_moves(void);
bool blocking_key_has_move(struct key key);

void blocking_key_changed(struct db *db, struct key key);
void blocking_databases_changing(struct db *db, struct database_change change);

/* With every shard, after routes have changed: redirects those whose slots are not served here. */
void blocking_review_routes(void);

/* Claims the first client that the key can serve now, or returns NULL. With `resumes` it goes on
 * from the last one claimed. The key's shard is held, and its database selected. */
struct client *blocking_claim(struct db *db, struct slice key, bool resumes);
const struct request *blocking_request_of(const struct client *claimed);
