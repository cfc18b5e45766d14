#include "engine/admission/admission.h"

#include "engine/admission/acl_check.h"
#include "engine/admission/fence.h"
#include "engine/admission/gates.h"
#include "engine/admission/memory_limit.h"
#include "engine/admission/pause.h"
#include "engine/admission/routing.h"
#include "engine/stats/statistics.h"
#include "store/optimistic.h"

enum { QUOTED_LIMIT = 128 }; /* How much of a client's text an error repeats. */

/* In the order in which they are made. */
enum check {
    CHECK_MEMORY = 1 << 0,  /* Eviction has made room. */
    CHECK_FORM = 1 << 1,    /* The command exists, and has the right number of words. */
    CHECK_ACL = 1 << 2,     /* The user may make it. */
    CHECK_SLOT = 1 << 3,    /* In cluster mode, its keys are served here. */
    CHECK_CONTEXT = 1 << 4, /* It suits a transaction, a subscriber, a monitor or a script. */
    CHECK_GATES = 1 << 5,   /* The server's state allows it. */
    CHECK_PAUSE = 1 << 6,   /* No pause holds it back. */
    CHECK_LINK = 1 << 7,    /* Its replication link has not been ended, as by REPLICAOF. */
    CHECK_FENCE = 1 << 8,   /* No other server can have taken this one's place. */
};

/* A user, gate, pause or role can change while a request waits for its locks, so ON_LOCKING checks
 * those again. Inside EXEC, a queued ACL command can change the user. */
static const unsigned checks_on[] = {
    [ON_ARRIVAL] = CHECK_MEMORY | CHECK_FORM | CHECK_ACL | CHECK_SLOT | CHECK_CONTEXT |
                   CHECK_GATES | CHECK_PAUSE,
    [ON_LOCKING] = CHECK_ACL | CHECK_SLOT | CHECK_GATES | CHECK_PAUSE | CHECK_LINK | CHECK_FENCE,
    [ON_EXEC] = CHECK_ACL,
    [ON_SCRIPT_CALL] = CHECK_FORM | CHECK_ACL | CHECK_SLOT | CHECK_CONTEXT | CHECK_GATES,
    [ON_WAKING] = CHECK_ACL,
};

/* Each check returns whether it passed, and if not has appended the error. */

static COLD bool fail(struct buffer *error, const char *text) {
    buffer_append(error, slice_of(text));
    return false;
}

static COLD bool fail_as_malformed(const struct request *request, struct buffer *error) {
    const struct slice *words = request->words;
    if (request->command) {
        buffer_printf(error, ARITY_ERROR, request->command->full_name);
    } else if (registry_resolve(words, 1)) {
        buffer_printf(error, "ERR unknown subcommand '%.*s'. Try ",
                      SLICE_ARGS(slice_head(words[1], QUOTED_LIMIT)));
        buffer_append_upper(error, words[0]);
        buffer_append(error, S(" HELP."));
    } else {
        buffer_printf(error, "ERR unknown command '%.*s'%s",
                      SLICE_ARGS(slice_head(words[0], QUOTED_LIMIT)),
                      request->count > 1 ? ", with args beginning with: " : "");
        for (size_t i = 1, end = error->size + QUOTED_LIMIT;
             i < request->count && error->size < end; i++)
            buffer_printf(error, "'%.*s' ", SLICE_ARGS(slice_head(words[i], end - error->size)));
    }
    return false;
}

static bool is_well_formed(const struct request *request, const struct script_terms *script,
                           struct buffer *error) {
    const struct known_command *command = request->command;
    if (LIKELY(command && command_arity_allows(command, request->count)))
        return !script || !(command->row.flags & CMD_NO_SCRIPT) ||
               fail(error, "ERR This Redis command is not allowed from script");
    if (!script) return fail_as_malformed(request, error);
    return fail(error, command ? "ERR Wrong number of args calling Redis command from script"
                               : "ERR Unknown Redis command called from script");
}

static bool suits_context(const struct client *client, const struct known_command *command,
                          const struct script_terms *script, struct buffer *error) {
    unsigned flags = command->row.flags;
    if (script)
        return !script->is_read_only || !(flags & (CMD_WRITE | CMD_MAY_REPLICATE)) ||
               fail(error, "ERR Write commands are not allowed from read-only scripts.");
    if (LIKELY(!(client->flags & (CLIENT_IN_MULTI | CLIENT_SUBSCRIBED | CLIENT_MONITOR))))
        return true;
    if (client->flags & CLIENT_IN_MULTI && flags & CMD_NO_MULTI)
        return fail(error, "ERR Command not allowed inside a transaction");
    if (client_hears_only_messages(client) && !(flags & CMD_WHILE_SUBSCRIBED)) {
        buffer_printf(error, "ERR Can't execute '%s'", command->full_name);
        return fail(error, ": only (P|S)SUBSCRIBE / (P|S)UNSUBSCRIBE / PING / QUIT / RESET are "
                           "allowed in this context");
    }
    if (client->flags & CLIENT_MONITOR && flags & (CMD_WRITE | CMD_READONLY | CMD_MAY_REPLICATE))
        return fail(error, "ERR Replica can't interact with the keyspace");
    return true;
}

static bool script_passes_gates(const struct client *client, unsigned flags, struct buffer *error) {
    const char *refusal = gates_refusal(client, flags, flags | CMD_LOADING | CMD_RUNS_SCRIPT);
    if (LIKELY(!refusal)) return true;
    bool is_for_staleness = !gates_refusal(client, flags, CMD_ANY_STATE | CMD_RUNS_SCRIPT);
    return fail(error,
                is_for_staleness ? "ERR Can not execute the command on a stale replica" : refusal);
}

static bool passes_gates(const struct client *client, const struct known_command *command,
                         const struct script_terms *script, struct buffer *error) {
    unsigned any = command->row.flags, all = any;
    if (script) return script_passes_gates(client, any & ~script->waived_flags, error);
    if (UNLIKELY(client->flags & CLIENT_IN_MULTI)) {
        if (any & CMD_RUNS_QUEUE) {
            any |= client->transaction.any_flags;
            all &= client->transaction.all_flags;
        } else if (!(any & CMD_NEVER_QUEUED)) {
            any |= CMD_DENY_OOM; /* The queue itself takes memory. */
        }
    }
    const char *refusal = gates_refusal(client, any, all);
    return LIKELY(!refusal) || fail(error, refusal);
}

/* The slot is checked on locking. An earlier look matters only to a command that is to be queued,
 * or that a gate would refuse, since a redirect comes before that error. */
static ALWAYS_INLINE enum admission check_slot(struct client *client, const struct request *request,
                                               enum occasion occasion,
                                               const struct script_terms *script,
                                               struct buffer *error) {
    if (LIKELY(!keys_have_slots)) return ADMITTED;
    if (script)
        return routing_admits_script_call(client, request, script->only_slot, error) ? ADMITTED
                                                                                     : REFUSED;
    if (occasion == ON_ARRIVAL && !client_queues(client, request) && gates_are_open())
        return ADMITTED;
    return routing_admit(client, request, occasion, error);
}

/* No lock is held on arrival, so this node may have become a replica since the slot was checked.
 * The redirect then replaces the gate's error. */
static COLD bool has_just_moved(struct client *client, const struct request *request,
                                struct buffer *error) {
    struct buffer redirect = {0};
    if (!keys_have_slots || routing_admit(client, request, ON_ARRIVAL, &redirect) != REFUSED)
        return false;
    buffer_free(error);
    *error = redirect;
    return true;
}

/* A refused EXEC also says that its transaction is over, unless it is redirected. */
static COLD enum admission refuse(const struct client *client, const struct request *request,
                                  enum occasion occasion, bool is_for_slot, struct buffer *error,
                                  struct reply *reply) {
    const char *text = buffer_text(error), *opening = "";
    if (occasion != ON_SCRIPT_CALL && !is_for_slot && request->command &&
        request->command->row.flags & CMD_RUNS_QUEUE) {
        opening = "EXECABORT Transaction discarded because of: ";
        if (slice_starts_with(buffer_slice(error), S("ERR "))) text += strlen("ERR ");
    }
    size_t mark = reply_mark(reply);
    reply_error(reply, "%s%s", opening, text);
    if (occasion != ON_SCRIPT_CALL || db_settle(client_db(client)))
        statistics_count_rejection(request->command, reply, mark);
    buffer_free(error);
    return REFUSED;
}

/* Inlined where the occasion is a constant, it keeps only that occasion's checks. */
static ALWAYS_INLINE enum admission judge(struct client *client, const struct request *request,
                                          enum occasion occasion, const struct script_terms *script,
                                          struct reply *reply) {
    const struct known_command *command = request->command;
    unsigned checks = checks_on[occasion];
    if (checks & CHECK_MEMORY && LIKELY(command) &&
        !memory_limit_admits(client, command->row.flags))
        return POSTPONED;

    struct buffer error = {0};
    if ((checks & CHECK_FORM && !is_well_formed(request, script, &error)) ||
        (checks & CHECK_ACL && !acl_allows(client, request, occasion, &error)))
        return refuse(client, request, occasion, false, &error, reply);
    enum admission routed =
        checks & CHECK_SLOT ? check_slot(client, request, occasion, script, &error) : ADMITTED;
    if (UNLIKELY(routed != ADMITTED))
        return routed == REFUSED ? refuse(client, request, occasion, true, &error, reply) : routed;
    if (checks & CHECK_CONTEXT && !suits_context(client, command, script, &error))
        return refuse(client, request, occasion, false, &error, reply);
    if (checks & CHECK_GATES && !passes_gates(client, command, script, &error)) {
        bool is_for_slot = occasion == ON_ARRIVAL && has_just_moved(client, request, &error);
        return refuse(client, request, occasion, is_for_slot, &error, reply);
    }

    if (checks & CHECK_PAUSE && pause_holds(client, request)) return POSTPONED;
    if (checks & CHECK_LINK && UNLIKELY(client->link_ops) && client->killed) return POSTPONED;
    if (!(checks & CHECK_FENCE) || LIKELY(!fence_is_up)) return ADMITTED;
    enum admission fenced = fence_admit(client, request, &error);
    return fenced == REFUSED ? refuse(client, request, occasion, true, &error, reply) : fenced;
}

enum admission admit(struct client *client, const struct request *request, enum occasion occasion,
                     struct reply *reply) {
    ASSERT(occasion != ON_SCRIPT_CALL);
    return judge(client, request, occasion, NULL, reply);
}

enum admission admit_script_call(struct client *client, const struct request *request,
                                 struct script_terms terms, struct reply *reply) {
    return judge(client, request, ON_SCRIPT_CALL, &terms, reply);
}
