#include "engine/exec/dispatch.h"

#include "base/log.h"
#include "engine/admission/acl_check.h"
#include "engine/admission/gates.h"
#include "engine/admission/memory_limit.h"
#include "engine/admission/pause.h"
#include "engine/exec/call.h"
#include "engine/exec/locking.h"
#include "engine/stats/statistics.h"
#include "store/keyspace/policy.h"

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

/* Admission. Each check writes its error if it fails. */

/* A web page can make a browser send a request to any port, and its body would read as commands. */
static bool is_well_formed(struct client *client, const struct request *request) {
    enum { WARNING_PERIOD_MS = 60 * 1000 };
    static _Atomic int64_t next_warning_ms;
    if (LIKELY(call_is_well_formed(request, &client->reply))) return true;
    if (!slice_is(request->words[0], "POST") && !slice_is(request->words[0], "Host:")) return false;
    if (clock_steady_ms() >= next_warning_ms) {
        next_warning_ms = clock_steady_ms() + WARNING_PERIOD_MS;
        log_write(LOG_WARNING,
                  "Possible SECURITY ATTACK: %s sent an HTTP request to the data port, so its "
                  "connection was closed",
                  client->address.text);
    }
    client_kill(client);
    return false;
}

static bool suits_connection(struct client *client, const struct known_command *command) {
    if (LIKELY(!(client->flags & (CLIENT_IN_MULTI | CLIENT_SUBSCRIBED | CLIENT_MONITOR))))
        return true;
    unsigned flags = command->row.flags;
    if (client->flags & CLIENT_IN_MULTI && flags & CMD_NO_MULTI)
        reply_error(&client->reply, "ERR Command not allowed inside a transaction");
    else if (client_hears_only_messages(client) && !(flags & CMD_WHILE_SUBSCRIBED))
        reply_error(&client->reply,
                    "ERR Can't execute '%s': only (P|S)SUBSCRIBE / (P|S)UNSUBSCRIBE / PING / QUIT "
                    "/ RESET are allowed in this context",
                    command->full_name);
    else if (client->flags & CLIENT_MONITOR &&
             flags & (CMD_WRITE | CMD_READONLY | CMD_MAY_REPLICATE))
        reply_error(&client->reply, "ERR Replica can't interact with the keyspace");
    else
        return true;
    return false;
}

static bool passes_gates(struct client *client, const struct known_command *command) {
    unsigned any = command->row.flags, all = any;
    if (UNLIKELY(client->flags & CLIENT_IN_MULTI)) {
        if (any & CMD_RUNS_QUEUE) {
            any |= client->transaction.any_flags;
            all &= client->transaction.all_flags;
        } else if (!(any & CMD_NEVER_QUEUED)) {
            any |= CMD_DENY_OOM; /* The queue itself takes memory. */
        }
    }
    const char *refusal = gates_refusal(client, any, all);
    if (UNLIKELY(refusal)) reply_error(&client->reply, "%s", refusal);
    return !refusal;
}

/* Follows up the error at the mark: it dooms a transaction, and a refused EXEC ends one. */
static COLD void reject(struct client *client, const struct known_command *command, size_t mark) {
    if (command && command->row.flags & CMD_RUNS_QUEUE) {
        struct buffer *bytes = &client->reply.bytes;
        size_t code = slice_starts_with(slice_skip(buffer_slice(bytes), mark), S("-ERR ")) ? 4 : 0;
        bytes->size -= code;
        memmove(bytes->data + mark + 1, bytes->data + mark + 1 + code, bytes->size - mark - 1);
        buffer_insert(bytes, mark + 1, S("EXECABORT Transaction discarded because of: "));
        transaction_discard(client);
    } else if (client->flags & CLIENT_IN_MULTI) {
        client->transaction.doomed = true;
    }
    statistics_count_rejection(command, &client->reply, mark);
}

/* Running */

static struct db_policy policy_for(const struct client *client) {
    enum expiry_policy usual = expiry_is_held() ? EXPIRY_HIDE : EXPIRY_DELETE;
    return (struct db_policy){
        .expiry = client->flags & CLIENT_REPLAYING ? EXPIRY_IGNORE : usual,
        .no_touch = client->flags & CLIENT_NO_TOUCH,
        .client_id = client->id,
    };
}

/* A pause may have begun, or a master been disowned, while the locks were awaited. */
static bool may_still_run(struct client *client, const struct request *request) {
    if (!pause_holds(client, request) && LIKELY(!client->link_ops || !client->killed)) return true;
    db_unlock(client_db(client));
    return false;
}

static void run_locked(struct client *client, const struct request *request, size_t mark) {
    struct db *db = client_db(client);
    db_set_time(db, worker_now_ms(client->worker));
    db_set_policy(db, policy_for(client));
    if (LIKELY(access_still_allows(client, request, ON_ARRIVAL, &client->reply) &&
               passes_gates(client, request->command)))
        call(client, request, &client->reply);
    else
        reject(client, request->command, mark);
    if (UNLIKELY(client->link_ops) && client->link_ops->before_unlock)
        client->link_ops->before_unlock(client);
    db_unlock(db);
}

/* Returns false if it has to wait. */
static bool queue_or_run(struct client *client, const struct request *request, size_t mark) {
    if (pause_holds(client, request)) return false;
    if (client->flags & CLIENT_IN_MULTI && !(request->command->row.flags & CMD_NEVER_QUEUED))
        transaction_queue(client, request);
    else if (LIKELY(locking_try(client, request) && may_still_run(client, request)))
        run_locked(client, request, mark);
    else
        return false;
    return true;
}

/* CLIENT REPLY SKIP and CLIENT CACHING each apply to the command after them. */
static COLD void age_one_shot_modes(struct client *client, const struct known_command *command,
                                    size_t mark) {
    bool is_subscription = command && command->row.flags & CMD_REPLIES_BY_PUSH;
    if (client->reply_mode != REPLY_ON && !is_subscription) reply_rewind(&client->reply, mark);
    if (client->reply_mode == REPLY_SKIP_THIS) client->reply_mode = REPLY_ON;
    if (client->reply_mode == REPLY_SKIP_NEXT) client->reply_mode = REPLY_SKIP_THIS;
    bool is_client_command = command && command->parent == registry_find(S("client"));
    if (!is_client_command && !(client->flags & CLIENT_IN_MULTI))
        client->flags &= ~(unsigned)CLIENT_CACHING_CHOICE;
}

FLATTEN bool dispatch(struct client *client, const struct request *request) {
    const struct known_command *command = request->command;
    size_t mark = reply_mark(&client->reply);
    PUBLISH_FACT(client, last_command, command);
    if (LIKELY(command) && !memory_limit_admits(client, command->row.flags)) return false;
    if (UNLIKELY(!is_well_formed(client, request) ||
                 !access_allows(client, request, ON_ARRIVAL, &client->reply) ||
                 !suits_connection(client, command) || !passes_gates(client, command)))
        reject(client, command, mark);
    else if (UNLIKELY(!queue_or_run(client, request, mark)))
        return false;
    if (UNLIKELY(client->reply_mode != REPLY_ON || client->flags & CLIENT_CACHING_CHOICE))
        age_one_shot_modes(client, command, mark);
    return true;
}
