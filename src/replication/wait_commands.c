#include "replication/wait_commands.h"

#include "engine/exec/durability.h"
#include "engine/keywatch/key_blocking.h"
#include "replication/master/replicas.h"
#include "replication/role_change.h"
#include "replication/state/local_log.h"
#include "replication/state/role.h"
#include "sync/mutex.h"

struct waiter {
    struct client *client;
    bool is_for_logs; /* WAITAOF, not WAIT. */
    int64_t offset, replicas_needed;
    uint64_t log_position;
    bool needs_own_log;
    struct link link;
};

struct progress {
    int64_t replicas;
    bool is_in_own_log;
};

static struct mutex mutex = MUTEX(RANK_WAIT_COMMANDS);
static struct link waiters = LINK_LIST(waiters);

static struct progress progress_of(const struct waiter *waiter) {
    struct replica_counts counts = replicas_count(waiter->offset);
    return (struct progress){waiter->is_for_logs ? counts.synced : counts.acked,
                             waiter->is_for_logs && local_log_has_synced(waiter->log_position)};
}

static bool is_enough(const struct waiter *waiter, struct progress progress) {
    return progress.replicas >= waiter->replicas_needed &&
           (progress.is_in_own_log || !waiter->needs_own_log);
}

static enum status reply_progress(struct reply *reply, const struct waiter *waiter,
                                  struct progress progress) {
    if (waiter->is_for_logs) {
        reply_array(reply, 2);
        reply_int(reply, progress.is_in_own_log);
    }
    return reply_int(reply, progress.replicas);
}

static void review(const struct waiter *waiter) {
    ASSERT(mutex_is_held(&mutex) && link_is_listed(&waiter->link));
    struct progress progress = progress_of(waiter);
    if (!is_enough(waiter, progress) || !wait_claim(waiter->client)) return;
    struct reply reply = {0};
    reply_progress(&reply, waiter, progress);
    wait_answer(waiter->client, &reply);
}

void waits_review(void) {
    mutex_lock(&mutex);
    LINK_EACH (struct waiter, waiter, &waiters, link) review(waiter);
    mutex_unlock(&mutex);
}

static void reply_timeout(struct client *client, struct reply *reply) {
    const struct waiter *waiter = client->wait.details;
    reply_progress(reply, waiter, progress_of(waiter));
}

static void withdraw(struct client *client) {
    struct waiter *waiter = client->wait.details;
    mutex_lock(&mutex);
    link_remove(&waiter->link);
    mutex_unlock(&mutex);
}

/* The client's offset may be from an earlier history, which ran further than this one. */
static struct write_positions last_write_of(const struct client *client) {
    struct write_positions latest = durability_positions(), own = client->last_write;
    own.in_stream = MIN(own.in_stream, latest.in_stream);
    return client_has_new_write(client) ? latest : own;
}

static enum status await(struct waiter wanted, int64_t timeout_ms, struct args *args,
                         struct reply *reply) {
    static const struct wait_kind kind = {reply_timeout, withdraw};
    wanted.client = args->blocker;
    struct write_positions last_write = last_write_of(args->caller);
    wanted.offset = last_write.in_stream;
    wanted.log_position = last_write.in_log;
    struct progress progress = progress_of(&wanted);
    if (is_enough(&wanted, progress) || !wanted.client)
        return reply_progress(reply, &wanted, progress);

    struct waiter *waiter = memory_copy(&wanted, sizeof wanted);
    wait_begin(waiter->client, &kind, waiter, timeout_ms);
    mutex_lock(&mutex);
    link_append(&waiters, &waiter->link);
    /* WAIT holds no shard, so since the checks above an ACK may have come, or the role changed. */
    review(waiter);
    mutex_unlock(&mutex);
    if (role_is_replica()) role_unblock_demoted(waiter->client);
    if (progress.replicas < wanted.replicas_needed) history_ask_for_acks();
    return STATUS_OK;
}

static enum status cmd_wait(struct db *db, struct args *args, struct reply *reply) {
    if (role_is_replica())
        return reply_error(reply,
                           "ERR WAIT cannot be used with replica instances. Please also note "
                           "that since Redis 4.0 if a replica is configured to be writable "
                           "(which is not the default) writes to replicas are just local "
                           "and are not propagated.");
    struct waiter waiter = {.replicas_needed = args_int(args)};
    int64_t timeout_ms = args_timeout_ms(args, db_now_ms(db));
    return args_error(args) ? args_error(args) : await(waiter, timeout_ms, args, reply);
}

static enum status cmd_waitaof(struct db *db, struct args *args, struct reply *reply) {
    struct waiter waiter = {.is_for_logs = true, .needs_own_log = args_int_in(args, 0, 1, NULL)};
    waiter.replicas_needed = args_count(args);
    int64_t timeout_ms = args_timeout_ms(args, db_now_ms(db));
    if (args_error(args)) return args_error(args);
    if (role_is_replica())
        return reply_error(reply, "ERR WAITAOF cannot be used with replica instances. Please also "
                                  "note that writes to replicas are just local and are not "
                                  "propagated.");
    if (waiter.needs_own_log && !local_log_is_on())
        return reply_error(
            reply, "ERR WAITAOF cannot be used when numlocal is set but appendonly is disabled.");
    return await(waiter, timeout_ms, args, reply);
}

// clang-format off
const struct command wait_commands[] = {
    {"wait", cmd_wait, .arity = 3, .flags = CMD_BLOCKING, .acl = ACL_CONNECTION,
     .syntax = "numreplicas timeout",
     .summary = "Waits until some replicas have applied this connection's writes."},
    {"waitaof", cmd_waitaof, .arity = 4, .flags = CMD_BLOCKING, .acl = ACL_CONNECTION,
     .syntax = "numlocal numreplicas timeout",
     .summary = "Waits until this connection's writes are synced to the log, or to replicas' "
                "logs."},
    {0},
};
// clang-format on
