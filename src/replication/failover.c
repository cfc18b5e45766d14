#include "replication/failover.h"

#include <stdio.h>

#include "base/log.h"
#include "engine/admission/pause.h"
#include "replication/master/replicas.h"
#include "replication/role_change.h"
#include "replication/state/role.h"
#include "store/keyspace/lock_rules.h"

/*                                    a replica has every write,
 *                                    or the timeout with FORCE
 *   IDLE --FAILOVER--> CATCHING_UP ------------------------------> HANDING_OVER
 *    ^                      |                                           |
 *    +---ABORT, or timeout--+                                           |
 *    +----------------------ABORT, or the replica accepts or refuses----+
 *
 *   1. The state changes only with the token.
 *   2. In every state but IDLE, writes are paused, pings stop, and REPLICAOF is refused.
 *   3. In CATCHING_UP this server is a master. It becomes a replica as it enters HANDING_OVER, and
 *      a master again if it leaves by ABORT or a refusal. */
static _Atomic enum { IDLE, CATCHING_UP, HANDING_OVER } state;

static struct failover {
    bool has_target, is_forced;
    struct endpoint target;
    int64_t end_ms; /* 0 is never. */
} plan;

bool failover_is_under_way(void) { return state != IDLE; }

const char *failover_state_name(void) {
    static const char *const names[] = {"no-failover", "waiting-for-sync", "failover-in-progress"};
    return names[state];
}

static void begin(struct db *db, struct failover wanted) {
    ASSERT(db_uses_token(db) && state == IDLE);
    log_write(LOG_NOTICE, "FAILOVER requested");
    plan = wanted;
    state = CATCHING_UP;
    pause_begin(db, PAUSE_FOR_FAILOVER, PAUSE_WRITES, INT64_MAX);
    history_ask_for_acks();
}

static void hand_over(struct db *db, struct endpoint new_master) {
    ASSERT(state == CATCHING_UP && !role_is_replica());
    state = HANDING_OVER;
    role_follow(db, new_master, true);
}

static void finish(void) {
    ASSERT(thread_uses_token() && state != IDLE);
    state = IDLE;
    pause_end(PAUSE_FOR_FAILOVER);
}

static void give_up(struct db *db, const char *reason) {
    log_write(LOG_WARNING, "FAILOVER aborted: %s", reason);
    if (state == HANDING_OVER) role_promote(db);
    finish();
}

static bool is_target(const struct replica *replica, const struct failover *wanted) {
    return !wanted->has_target || (replica->port == wanted->target.port &&
                                   slice_is(slice_of(replica->host), wanted->target.host));
}

static bool find_new_master(struct endpoint *new_master) {
    bool found = false;
    replicas_lock();
    EACH_REPLICA (replica) {
        if (found || !is_target(replica, &plan) || replica->state != REPLICA_ONLINE ||
            replica->acked_offset != backlog_end())
            continue;
        found = true;
        snprintf(new_master->host, sizeof new_master->host, "%s", replica->host);
        new_master->port = (int)replica->port;
    }
    replicas_unlock();
    return found;
}

void failover_advance(struct db *db) {
    ASSERT(db_uses_token(db));
    if (state == CATCHING_UP) {
        struct endpoint new_master = plan.target;
        bool is_late = plan.end_ms && clock_steady_ms() >= plan.end_ms;
        if (find_new_master(&new_master) || (is_late && plan.is_forced)) {
            hand_over(db, new_master);
        } else if (is_late) {
            give_up(db, "no replica caught up in time");
        }
    } else if (state == HANDING_OVER) {
        enum handover handover = upstream_status().handover;
        if (handover == HANDOVER_ACCEPTED) finish();
        if (handover == HANDOVER_REFUSED) give_up(db, "the replica refused to become the master");
    }
}

static struct failover args_plan(struct args *args) {
    struct failover wanted = {0};
    while (args_more(args)) {
        if (!wanted.end_ms && args_take_with(args, "TIMEOUT", 1)) {
            int64_t timeout_ms = args_int(args);
            if (timeout_ms <= 0) args_fail(args, "ERR FAILOVER timeout must be greater than 0");
            wanted.end_ms = clock_steady_ms() + MIN(MAX(timeout_ms, 1), INT64_MAX / 2);
        } else if (!wanted.has_target && args_take_with(args, "TO", 2)) {
            struct slice host = args_next(args);
            int64_t port = args_int(args);
            snprintf(wanted.target.host, sizeof wanted.target.host, "%.*s", SLICE_ARGS(host));
            wanted.target.port = port < 0 || port > UINT16_MAX ? -1 : (int)port;
            wanted.has_target = true;
        } else if (!wanted.is_forced && args_take(args, "FORCE")) {
            wanted.is_forced = true;
        } else {
            args_reject(args, ERR_SYNTAX);
        }
    }
    return wanted;
}

static const char *reason_to_refuse(const struct failover *wanted) {
    if (state != IDLE) return "FAILOVER already in progress.";
    if (role_is_replica()) return "FAILOVER is not valid when server is a replica.";
    if (replicas_count(0).connected == 0) return "FAILOVER requires connected replicas.";
    if (wanted->is_forced && !(wanted->end_ms && wanted->has_target))
        return "FAILOVER with force option requires both a timeout and target HOST and IP.";
    if (!wanted->has_target) return NULL;
    const char *reason = "FAILOVER target HOST and PORT is not a replica.";
    replicas_lock();
    EACH_REPLICA (replica)
        if (reason && is_target(replica, wanted))
            reason =
                replica->state == REPLICA_ONLINE ? NULL : "FAILOVER target replica is not online.";
    replicas_unlock();
    return reason;
}

static enum status leave_to_arbiter(struct db *db, struct args *args, struct reply *reply,
                                    const struct failover *wanted) {
    if (wanted->is_forced)
        return reply_error(reply, "ERR In a group, REPLICAOF NO ONE forces a failover.");
    int64_t timeout_ms = wanted->end_ms ? MAX(wanted->end_ms - clock_steady_ms(), 1) : 0;
    return role_arbiter()->hand_over(db, args, reply, wanted->has_target ? &wanted->target : NULL,
                                     timeout_ms);
}

static enum status cmd_failover(struct db *db, struct args *args, struct reply *reply) {
    if (keys_have_slots)
        return reply_error(
            reply,
            "ERR FAILOVER not allowed in cluster mode. Use CLUSTER FAILOVER command instead.");
    if (args_left(args) == 1 && args_take(args, "ABORT")) {
        if (state == IDLE) return reply_error(reply, "ERR No failover in progress.");
        give_up(db, "a client asked for that");
        return reply_ok(reply);
    }
    struct failover wanted = args_plan(args);
    if (args_error(args)) return args_error(args);
    if (role_arbiter() && !role_is_replica()) return leave_to_arbiter(db, args, reply, &wanted);
    const char *refusal = reason_to_refuse(&wanted);
    if (refusal) return reply_error(reply, "ERR %s", refusal);

    begin(db, wanted);
    return reply_ok(reply);
}

// clang-format off
const struct command failover_commands[] = {
    {"failover", cmd_failover, .arity = -1,
     .flags = CMD_ADMIN | CMD_NO_SCRIPT | CMD_STALE | CMD_NEEDS_TOKEN,
     .syntax = "[TO host port [FORCE]] [ABORT] [TIMEOUT milliseconds]",
     .summary = "Changes places with a replica, once that has every write."},
    {0},
};
// clang-format on
