#include "replication/replica/applier.h"

#include "base/log.h"
#include "engine/client/client_list.h"
#include "engine/exec/connect.h"
#include "engine/exec/dispatch.h"
#include "engine/exec/replay_errors.h"
#include "engine/stats/statistics.h"
#include "replication/replica/crew.h"
#include "replication/state/backlog.h"
#include "replication/state/history.h"
#include "replication/state/local_log.h"
#include "replication/state/role.h"
#include "store/keyspace/lock_rules.h"
#include "sync/mutex.h"

enum { KEPT_TRANSACTION = 64 * 1024, SHOWN_NAME = 64, WARNING_PERIOD_MS = 10 * 1000 };

static struct mutex mutex = MUTEX(RANK_APPLIER);
static struct client *running; /* Under the lock. */
static struct loop *link_loop;
static atomic_bool owes_ack, acks_eagerly;

/* While the master's client exists, only its worker touches these. */
static struct slice frame;        /* Of the command that is running. */
static struct buffer transaction; /* The frames since MULTI. */
static struct buffer failure;
static struct buffer unsent_ack;
static int64_t acked_offset;
static struct log_progress log_progress;

/* Applying */

/* On a replica with data of its own, the master's command may clash with that. */
static bool is_tolerable(struct slice error) {
    return role_may_have_own_data() && replay_may_skip(error, REPLAY_OF_MASTER);
}

static void skip_failure(struct slice name, struct slice error) {
    static int64_t quiet_until_ms;
    if (clock_steady_ms() < quiet_until_ms) return;
    quiet_until_ms = clock_steady_ms() + WARNING_PERIOD_MS;
    log_write(LOG_WARNING, "The master's %.*s failed on this writable replica, and is skipped: %s",
              SLICE_ARGS(name), log_user_data(error).text);
}

static void fail(const struct request *request, struct slice reply, bool has_run) {
    if (failure.size) return;
    struct slice name = slice_head(request->words[0], SHOWN_NAME), error = replay_error_in(reply);
    statistics_add(ENGINE_REPLAY_ERRORS, 1);
    if (has_run && is_tolerable(error)) {
        skip_failure(name, error);
        return;
    }
    history_invalidate(); /* Part of a transaction may have been applied. */
    buffer_printf(&failure, "cannot apply the master's %.*s: %s", SLICE_ARGS(name),
                  log_user_data(error).text);
}

static void note_failure(struct client *client, const struct request *request, struct slice reply) {
    fail(request, reply, true);
}

/* Adds the running command to the history, or at EXEC the whole transaction. */
static void relay(struct client *client) {
    if (UNLIKELY(failure.size) || client->flags & CLIENT_IN_MULTI) return;
    if (LIKELY(!transaction.size)) {
        history_relay(frame, client->db_id);
        return;
    }
    buffer_append(&transaction, frame);
    history_relay(buffer_slice(&transaction), client->db_id);
    transaction.size = 0;
    if (transaction.capacity > KEPT_TRANSACTION) buffer_free(&transaction);
}

static bool run(struct client *client, const struct request *request, struct slice bytes) {
    ASSERT(!failure.size);
    ASSERT(!transaction.size == !(client->flags & CLIENT_IN_MULTI));
    struct reply *reply = &client->reply;
    size_t mark = reply_mark(reply);
    frame = bytes;
    if (UNLIKELY(!request->count)) relay(client);
    enum outcome outcome = request->count ? dispatch(client, request) : OUTCOME_DONE;
    if (outcome == OUTCOME_LATER) return false;
    if (UNLIKELY(outcome == OUTCOME_REFUSED))
        fail(request, slice_skip(buffer_slice(&reply->bytes), mark), false);
    reply_rewind(reply, mark);
    if (UNLIKELY(client->flags & CLIENT_IN_MULTI)) buffer_append(&transaction, bytes);
    if (UNLIKELY(failure.size)) client_kill(client);
    return true;
}

/* Acknowledging */

static void write_ack(void) {
    int64_t offset = backlog_end(), synced = local_log_synced_offset(&log_progress, offset);
    struct slice words[] = {S("REPLCONF"), S("ACK"), INT_SLICE(offset), S("FACK"),
                            INT_SLICE(synced)};
    acked_offset = offset;
    resp_write_command(&unsent_ack, words, synced < 0 ? 3 : COUNT_OF(words));
}

static bool send_ack(struct client *client) {
    if (client->killed) return false;
    if (acks_eagerly && acked_offset != backlog_end()) owes_ack = true;
    if (!unsent_ack.size && owes_ack && atomic_exchange(&owes_ack, false)) write_ack();
    if (!unsent_ack.size) return false;
    ssize_t sent = connection_write(&client->connection, buffer_slice(&unsent_ack));
    buffer_drop_front(&unsent_ack, sent == CONNECTION_ENDED ? unsent_ack.size : (size_t)sent);
    return unsent_ack.size > 0;
}

void applier_request_ack(void) {
    mutex_lock(&mutex);
    owes_ack = true;
    if (running) client_wake(running);
    mutex_unlock(&mutex);
}

void applier_ack_eagerly(bool is_eager) {
    if (atomic_exchange(&acks_eagerly, is_eager) < is_eager) applier_request_ack();
}

/* Starting and ending */

static void end(struct client *client) {
    if (*client->parser.error && !failure.size)
        buffer_printf(&failure, "cannot read the master's stream: %s",
                      log_user_data(slice_of(client->parser.error)).text);
    buffer_free(&transaction);
    buffer_free(&unsent_ack);
    client->link_ops = NULL;
    mutex_lock(&mutex);
    ASSERT(running == client);
    running = NULL;
    loop_wake(link_loop);
    mutex_unlock(&mutex);
}

void applier_start(struct master_socket *master) {
    ASSERT(thread_holds_all() && master->is_open);
    ASSERT(!applier_status().is_running && !transaction.size && !unsent_ack.size);
    static struct link_ops link_ops = {run, note_failure, relay, send_ack, end, crew_apply};
    struct client *client = client_create(master->connection);
    client->flags |= CLIENT_MASTER | CLIENT_REPLAYING;
    client->link_ops = &link_ops;
    client->db_id = history_selected_db();
    buffer_append(&client->input, buffer_slice(&master->input));
    if (!client->input.size) buffer_free(&client->input);
    client_publish_facts(client);
    master->is_open = false;

    failure.size = 0;
    log_progress = (struct log_progress){.synced_offset = -1, .pending_offset = -1};
    owes_ack = true;
    link_loop = master->loop;
    history_record_master();
    mutex_lock(&mutex);
    running = client;
    /* Under the lock, or applier_request_ack could give the client a turn before it is listed. */
    client_list_add(client);
    mutex_unlock(&mutex);
}

void applier_stop(void) {
    mutex_lock(&mutex);
    if (running) client_kill(running);
    mutex_unlock(&mutex);
}

struct applier_status applier_status(void) {
    mutex_lock(&mutex);
    struct applier_status status = {0};
    if (running)
        status = (struct applier_status){true, running->facts.bytes_in, running->facts.input_size,
                                         running->facts.worker_id};
    mutex_unlock(&mutex);
    return status;
}

const char *applier_failure(void) {
    ASSERT(!applier_status().is_running);
    return failure.size ? buffer_text(&failure) : NULL;
}
