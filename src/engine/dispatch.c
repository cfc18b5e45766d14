#include "engine/dispatch.h"

#include "base/hashing.h"
#include "engine/call.h"
#include "engine/statistics.h"
#include "store/policy.h"

/* A many-key command that has lost this often takes the token, and then it cannot lose. */
enum { LOSSES_BEFORE_ROAMING = 3 };

void dispatch_error(struct client *client, const char *format, ...) {
    struct buffer message = {0};
    va_list values;
    va_start(values, format);
    buffer_vprintf(&message, format, values);
    va_end(values);
    size_t mark = reply_mark(&client->reply);
    reply_error(&client->reply, "%s", buffer_text(&message));
    statistics_count_error(&client->reply, mark);
    buffer_free(&message);
}

static bool try_lock_many(struct client *client, const struct request *request) {
    struct db *db = client_db(client);
    if (command_roams(request->command, request->words, request->count)) return db_try_roam(db);

    key_vector *keys = &client->worker->bench->batch.keys;
    keys->count = 0;
    command_find_keys(request->command, request->words, request->count, keys);
    if (keys->count > 1 && client->lock_failures >= LOSSES_BEFORE_ROAMING) return db_try_roam(db);
    struct shard_set shards = {0};
    for (size_t i = 0; i < keys->count; i++)
        shard_set_add(&shards, shard_of_hash(hash_of(request->words[keys->items[i].position])));
    return db_try_lock_shards(db, &shards);
}

static bool try_lock(struct client *client, const struct request *request) {
    uint8_t lone_key = request->command->lone_key;
    bool locked =
        lone_key ? db_try_lock_key(client_db(client), request->words[lone_key], request->key_hash)
                 : try_lock_many(client, request);
    client->lock_failures = locked ? 0 : client->lock_failures + 1;
    return locked;
}

static void run_locked(struct client *client, const struct request *request) {
    struct db *db = client_db(client);
    db_set_time(db, worker_now_ms(client->worker));
    db_set_policy(db, (struct db_policy){.no_touch = client->flags & CLIENT_NO_TOUCH});
    call(client, request, &client->reply);
    db_unlock(db);
}

static void apply_reply_mode(struct client *client, size_t mark) {
    reply_rewind(&client->reply, mark);
    if (client->reply_mode == REPLY_SKIP_THIS) client->reply_mode = REPLY_ON;
    if (client->reply_mode == REPLY_SKIP_NEXT) client->reply_mode = REPLY_SKIP_THIS;
}

bool dispatch(struct client *client, const struct request *request) {
    size_t mark = reply_mark(&client->reply);
    PUBLISH_FACT(client, last_command, request->command);
    if (LIKELY(call_is_well_formed(request, &client->reply))) {
        if (UNLIKELY(!try_lock(client, request))) return false;
        run_locked(client, request);
    } else {
        statistics_count_rejection(request->command, &client->reply, mark);
    }
    if (UNLIKELY(client->reply_mode != REPLY_ON)) apply_reply_mode(client, mark);
    return true;
}
