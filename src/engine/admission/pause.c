#include "engine/admission/pause.h"

#include "engine/client/client.h"
#include "engine/client/client_wait.h"
#include "engine/registry/info.h"
#include "store/keyspace/policy.h"
#include "store/optimistic.h"
#include "sync/mutex.h"

static _Atomic int strongest_level;

static struct mutex mutex = MUTEX(RANK_PAUSE);
static struct pause {
    enum pause_level level;
    int64_t end_ms;
} pauses[PAUSE_CAUSES];

struct held_client {
    struct link link;
    struct client *client;
};

static struct link held_clients = LINK_LIST(held_clients);

static void release_all(void) {
    LINK_EACH (struct held_client, held, &held_clients, link) wait_give_up(held->client, NULL);
}

/* Call it after a change. If the pause has weakened, each held client is admitted again. */
static void settle(void) {
    ASSERT(mutex_is_held(&mutex));
    int level = PAUSE_NONE;
    for (int cause = 0; cause < PAUSE_CAUSES; cause++) level = MAX(level, (int)pauses[cause].level);
    expiry_hold(HOLD_PAUSE, level != PAUSE_NONE);
    if (atomic_exchange(&strongest_level, level) <= level) return;
    release_all();
}

void pause_begin(struct db *db, enum pause_cause cause, enum pause_level level,
                 int64_t duration_ms) {
    db_lock_all(db);
    pause_end_if_due();
    int64_t now_ms = clock_steady_ms(), end_ms = now_ms + MIN(duration_ms, INT64_MAX - now_ms);
    mutex_lock(&mutex);
    struct pause *pause = &pauses[cause];
    *pause = (struct pause){MAX(pause->level, level), MAX(pause->end_ms, end_ms)};
    settle();
    mutex_unlock(&mutex);
}

void pause_end(enum pause_cause cause) {
    mutex_lock(&mutex);
    pauses[cause] = (struct pause){0};
    settle();
    mutex_unlock(&mutex);
}

void pause_end_if_due(void) {
    if (!strongest_level) return;
    mutex_lock(&mutex);
    for (int cause = 0; cause < PAUSE_CAUSES; cause++)
        if (pauses[cause].end_ms <= clock_steady_ms()) pauses[cause] = (struct pause){0};
    settle();
    mutex_unlock(&mutex);
}

static void withdraw(struct client *client) {
    struct held_client *held = client->wait.details;
    mutex_lock(&mutex);
    link_remove(&held->link);
    mutex_unlock(&mutex);
}

static void hold(struct client *client, int64_t timeout_ms) {
    static const struct wait_kind kind = {.withdraw = withdraw};
    ASSERT(mutex_is_held(&mutex));
    struct held_client *held = NEW(struct held_client, .client = client);
    wait_begin(client, &kind, held, timeout_ms);
    link_append(&held_clients, &held->link);
}

void pause_until_released(struct client *client) {
    mutex_lock(&mutex);
    hold(client, NO_TIMEOUT);
    mutex_unlock(&mutex);
}

void pause_release_all(void) {
    mutex_lock(&mutex);
    release_all();
    mutex_unlock(&mutex);
}

/* Whether a script may write is in its flags, which can be read only once it has locked. */
static bool may_write(const struct client *client, const struct request *request) {
    const struct command *row = &request->command->row;
    if (!row->only_reads) return row->flags & (CMD_WRITE | CMD_MAY_REPLICATE);
    const struct db *db = client_db(client);
    return (db_uses_token(db) || db_is_optimistic(db)) && !row->only_reads(request->words);
}

/* The lightest pause that holds the command. */
static enum pause_level level_to_hold(const struct client *client, const struct request *request) {
    bool writes = may_write(client, request);
    if (request->command->row.flags & CMD_RUNS_QUEUE)
        for (size_t i = 0; i < client->transaction.requests.count; i++)
            writes |= may_write(client, &client->transaction.requests.items[i]);
    return writes ? PAUSE_WRITES : PAUSE_ALL;
}

static NOT_INLINE bool block_if_paused(struct client *client, const struct request *request) {
    bool is_loading = (client->flags & (CLIENT_REPLAYING | CLIENT_MASTER)) == CLIENT_REPLAYING;
    if (client->flags & CLIENT_REPLICA || is_loading) return false;
    enum pause_level level = level_to_hold(client, request);
    int64_t now_ms = clock_steady_ms(), left_ms = 0;
    mutex_lock(&mutex);
    for (const struct pause *pause = pauses; pause < pauses + PAUSE_CAUSES; pause++)
        if (pause->level >= level && pause->end_ms > now_ms && !left_ms)
            left_ms = pause->end_ms - now_ms;
    if (left_ms) hold(client, left_ms);
    mutex_unlock(&mutex);
    if (!left_ms) pause_end_if_due();
    return left_ms > 0;
}

bool pause_is_on(void) { return strongest_level; }

bool pause_is_for(enum pause_cause cause) {
    mutex_lock(&mutex);
    bool is_on = pauses[cause].level;
    mutex_unlock(&mutex);
    return is_on;
}

bool pause_holds(struct client *client, const struct request *request) {
    return UNLIKELY(atomic_load_explicit(&strongest_level, memory_order_relaxed)) &&
           block_if_paused(client, request);
}

static void write_info(struct info *info) {
    static const char *const actions[] = {
        [PAUSE_NONE] = "none", [PAUSE_WRITES] = "write", [PAUSE_ALL] = "all"};
    static const char *const reasons[] = {[PAUSE_FOR_CLIENT] = "client_pause",
                                          [PAUSE_FOR_FAILOVER] = "failover_in_progress",
                                          [PAUSE_FOR_SHUTDOWN] = "shutdown_in_progress",
                                          [PAUSE_FOR_DEBUG] = "debug_sleep"};
    mutex_lock(&mutex);
    int cause = 0;
    for (int other = 1; other < PAUSE_CAUSES; other++)
        if (pauses[other].level > pauses[cause].level) cause = other;
    struct pause pause = pauses[cause];
    mutex_unlock(&mutex);
    int64_t left_ms = pause.end_ms - clock_steady_ms();
    info_line(info, "paused_reason:%s", pause.level ? reasons[cause] : "none");
    info_line(info, "paused_actions:%s", actions[pause.level]);
    info_int(info, "paused_timeout_milliseconds", MAX(left_ms, 0));
}

const struct info_part pause_info[] = {{INFO_CLIENTS, write_info}, {0}};

static enum status cmd_pause(struct db *db, struct args *args, struct reply *reply) {
    if (args_left(args) > 2) return ERR_SUBCOMMAND;
    bool only_writes = args_left(args) == 2 && slice_is(args->words[3], "WRITE");
    if (args_left(args) == 2 && !only_writes && !slice_is(args->words[3], "ALL"))
        return reply_error(reply, "ERR CLIENT PAUSE mode must be WRITE or ALL");
    int64_t duration_ms = args_timeout_ms(args, db_now_ms(db));
    if (args_error(args)) return args_error(args);
    pause_begin(db, PAUSE_FOR_CLIENT, only_writes ? PAUSE_WRITES : PAUSE_ALL, duration_ms);
    return reply_ok(reply);
}

static enum status cmd_unpause(struct db *db, struct args *args, struct reply *reply) {
    pause_end(PAUSE_FOR_CLIENT);
    return reply_ok(reply);
}

enum { ADMIN = CMD_ADMIN | CMD_NO_SCRIPT | CMD_ANY_STATE };

// clang-format off
const struct command pause_commands[] = {
    {"pause", cmd_pause, .parent = "client", .arity = -3, .flags = ADMIN | CMD_NEEDS_TOKEN,
     .acl = ACL_CONNECTION, .syntax = "timeout [WRITE | ALL]",
     .summary = "Makes all commands, or only writes, wait for some milliseconds."},
    {"unpause", cmd_unpause, .parent = "client", .arity = 2, .flags = ADMIN, .acl = ACL_CONNECTION,
     .summary = "Ends a CLIENT PAUSE early."},
    {0},
};
// clang-format on
