#include "engine/exec/dispatch.h"

#include "base/log.h"
#include "engine/admission/admission.h"
#include "engine/admission/fence.h"
#include "engine/exec/call.h"
#include "engine/exec/locking.h"
#include "engine/exec/transaction.h"
#include "engine/exec/withholding.h"
#include "engine/stats/statistics.h"
#include "store/changelog/effects.h"
#include "store/optimistic.h"
#include "sync/pause_point.h"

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

/* A web page can make a browser send a request to any port, and its body would read as commands. */
static void close_if_http(struct client *client, struct slice name) {
    enum { WARNING_PERIOD_MS = 60 * 1000 };
    static _Atomic int64_t next_warning_ms;
    if (!slice_is(name, "POST") && !slice_is(name, "Host:")) return;
    if (clock_steady_ms() >= next_warning_ms) {
        next_warning_ms = clock_steady_ms() + WARNING_PERIOD_MS;
        log_write(LOG_WARNING,
                  "Possible SECURITY ATTACK: %s sent an HTTP request to the data port, so its "
                  "connection was closed",
                  client->address.text);
    }
    client_kill(client);
}

/* A refused command makes the later EXEC fail. A refused EXEC discards the transaction. */
static COLD enum outcome turn_away(struct client *client, const struct request *request,
                                   enum admission admission) {
    if (admission == POSTPONED) return OUTCOME_LATER;
    if (!request->command) close_if_http(client, request->words[0]);
    if (request->command && request->command->row.flags & CMD_RUNS_QUEUE)
        transaction_discard(client);
    else if (client->flags & CLIENT_IN_MULTI)
        client->transaction.doomed = true;
    return OUTCOME_REFUSED;
}

static enum outcome run_locked(struct client *client, const struct request *request) {
    enum admission admission = admit(client, request, ON_LOCKING, &client->reply);
    if (UNLIKELY(admission != ADMITTED)) {
        db_end_optimism(client_db(client));
        return turn_away(client, request, admission);
    }
    enum status status = call(client, request, &client->reply);
    if (UNLIKELY(status == STATUS_DOOMED)) return OUTCOME_LATER;
    if (db_is_logging()) {
        uint64_t seen_units = db_units_seen(client_db(client));
        client->seen_units = MAX(client->seen_units, seen_units);
    }
    if (UNLIKELY(fence_is_up)) withholding_note_command(client);
    if (UNLIKELY(client->link_ops) && client->link_ops->before_unlock)
        client->link_ops->before_unlock(client);
    return status == STATUS_OK ? OUTCOME_DONE : OUTCOME_FAILED;
}

static enum outcome lock_and_run(struct client *client, const struct request *request) {
    int64_t now_ms = worker_now_ms(client->worker);
    PAUSE_POINT("admitted", request->command->full_name);
    if (UNLIKELY(!locking_try(client, request, now_ms))) {
        PAUSE_POINT("locked-out", request->command->full_name);
        return OUTCOME_LATER;
    }
    PAUSE_POINT("locked", request->command->full_name);
    enum outcome outcome = run_locked(client, request);
    db_unlock(client_db(client));
    if (outcome == OUTCOME_DONE) PAUSE_POINT("ran", request->command->full_name);
    return outcome;
}

static enum outcome queue_or_run(struct client *client, const struct request *request) {
    enum admission admission = admit(client, request, ON_ARRIVAL, &client->reply);
    if (UNLIKELY(admission != ADMITTED)) return turn_away(client, request, admission);
    if (LIKELY(!client_queues(client, request))) return lock_and_run(client, request);
    transaction_queue(client, request);
    return OUTCOME_DONE;
}

/* CLIENT REPLY SKIP, CLIENT CACHING and ASKING each apply to the command after them. */
static COLD void age_one_shot_modes(struct client *client, const struct known_command *command,
                                    size_t mark) {
    bool is_subscription = command && command->row.flags & CMD_REPLIES_BY_PUSH;
    if (client->reply_mode != REPLY_ON && !is_subscription) reply_rewind(&client->reply, mark);
    if (client->reply_mode == REPLY_SKIP_THIS) client->reply_mode = REPLY_ON;
    if (client->reply_mode == REPLY_SKIP_NEXT) client->reply_mode = REPLY_SKIP_THIS;
    if (!(client->flags & CLIENT_IN_MULTI) &&
        !(command && strcmp(command->full_name, "asking") == 0))
        client->flags &= ~(unsigned)CLIENT_ASKING;
    bool is_client_command = command && command->parent == registry_find(S("client"));
    if (!is_client_command && !(client->flags & CLIENT_IN_MULTI))
        client->flags &= ~(unsigned)CLIENT_CACHING_CHOICE;
}

FLATTEN enum outcome dispatch(struct client *client, const struct request *request) {
    ASSERT_SERVES(client);
    size_t mark = reply_mark(&client->reply);
    PUBLISH_FACT(client, last_command, request->command);
    enum outcome outcome = queue_or_run(client, request);
    if (UNLIKELY(outcome == OUTCOME_LATER)) return outcome;
    client->restart = NO_RESTART;
    if (UNLIKELY(client->reply_mode != REPLY_ON ||
                 client->flags & (CLIENT_CACHING_CHOICE | CLIENT_ASKING)))
        age_one_shot_modes(client, request->command, mark);
    return outcome;
}
