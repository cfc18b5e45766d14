#include "engine/exec/input.h"

#include "base/log.h"
#include "engine/admission/acl_certificate.h"
#include "engine/admission/fence.h"
#include "engine/client/client_memory.h"
#include "engine/client/inbox.h"
#include "engine/client/limits.h"
#include "engine/exec/call.h"
#include "engine/exec/dispatch.h"
#include "engine/exec/transaction.h"
#include "engine/stats/statistics.h"
#include "store/changelog/journal.h"

enum {
    TURN_US = 500,
    LOSSLESS_TURN_US = 80,
    LARGEST_READ = 512 * 1024, /* Into the worker's buffer. */
};

static bool can_run(const struct client *client) {
    return !(client->flags & (CLIENT_CLOSING | CLIENT_BLOCKED | CLIENT_PARKED)) &&
           !atomic_load_explicit(&client->killed, memory_order_relaxed);
}

/* Running */

static void refuse_frame(struct client *client) {
    log_write(LOG_VERBOSE, "Protocol error (%s) from %s",
              log_user_data(slice_of(client->parser.error)).text, client->address.text);
    dispatch_error(client, "ERR Protocol error: %s", client->parser.error);
    client->flags |= CLIENT_CLOSING;
}

static bool run_request(struct client *client, const struct request *request, struct slice frame) {
    if (UNLIKELY(client->link_ops)) return client->link_ops->run(client, request, frame);
    return !request->count || dispatch(client, request) != OUTCOME_LATER;
}

/* Consumes the input of the commands that it runs, and returns how many those are. */
static size_t run_batch(struct client *client, struct slice *input, int64_t turn_end) {
    struct worker *worker = client->worker;
    struct batch *batch = &worker->scratch->batch;
    size_t i = 0;
    for (size_t fetched = 0; i < batch->count && can_run(client); i++) {
        if (i == fetched)
            fetched +=
                worker_prefetch(worker, client->db_id, batch->requests + i, batch->count - i);
        struct slice frame = {input->data, (size_t)(batch->ends[i] - input->data)};
        inbox_post_in_burst(frame.size < input->size ? client : NULL);
        if (!run_request(client, &batch->requests[i], frame)) {
            bool is_paused = client->flags & CLIENT_BLOCKED;
            if (!is_paused) client->flags |= CLIENT_PARKED;
            return i;
        }
        *input = slice_skip(*input, frame.size);
        if (UNLIKELY(command_log_is_large(LARGE_REQUESTS, frame.size)))
            call_note_large(client, &batch->requests[i], LARGE_REQUESTS, frame.size);
        if (UNLIKELY(client->reply.bytes.size > READ_SIZE)) client_memory_recount(client);
        if (!can_run(client) || worker->ticks >= turn_end) return i + 1;
        inbox_drain(client);
    }
    return i;
}

static bool run_many(struct client *client, struct slice *input) {
    size_t size = client->link_ops->run_many ? client->link_ops->run_many(client, *input) : 0;
    if (size == 0) return false;
    *input = slice_skip(*input, size);
    resp_parser_reset(&client->parser);
    client->worker->ticks = clock_ticks();
    return true;
}

/* Replicas are fed between turns. If replies wait for them, short turns let them apply the start
 * of a long pipeline while its end still runs here. */
static bool awaits_replicas(const struct client *client) {
    return UNLIKELY(fence_is_up) && fence_now().covered_offset != INT64_MAX && !client->link_ops;
}

static void put_off_the_rest(struct client *client) {
    if (awaits_replicas(client)) journal_try_merge(); /* Their turns then come first. */
    client->flags |= CLIENT_BACKLOGGED;
    client_wake(client);
}

static void run_input(struct client *client, struct slice *input) {
    struct worker *worker = client->worker;
    struct batch *batch = &worker->scratch->batch;
    if (!can_run(client)) return;
    inbox_drain(client); /* What was sent to it before it sent this input comes first. */
    worker->ticks = clock_ticks();
    int64_t turn_us = awaits_replicas(client) ? LOSSLESS_TURN_US : TURN_US;
    int64_t turn_end = worker->ticks + turn_us * clock_ticks_per_us();
    statistics_add(ENGINE_PIPELINES, 1);
    db_keep_token(worker->db, true);
    bool is_cut_short = false;
    while (input->size && can_run(client)) {
        if (worker->ticks >= turn_end) {
            is_cut_short = true;
            break;
        }
        client->parser.max_bulk_size = limits_bulk_size(client);
        client->parser.small_frames = client_needs_password(client);
        batch->is_logged = client->flags & CLIENT_REPLAYING;
        if (UNLIKELY(client->link_ops) && run_many(client, input)) continue;
        enum resp_result result = batch_parse(batch, &client->parser, *input);
        if (result == RESP_MALFORMED) refuse_frame(client);
        if (result != RESP_COMPLETE) break;
        if (UNLIKELY(client->flags & CLIENT_IN_MULTI)) transaction_prefetch(client, batch);
        PUBLISH_FACT(client, running_input, input->size);
        size_t count = run_batch(client, input, turn_end);
        tally_add(&client->facts.batches, count > 0);
        tally_add(&client->facts.batched_requests, (int64_t)count);
    }
    PUBLISH_FACT(client, running_input, 0);
    inbox_post_in_burst(NULL);
    db_keep_token(worker->db, false);
    if (is_cut_short) put_off_the_rest(client);
    PUBLISH_FACT(client, last_active_ms, worker_now_ms(worker));
    batch_trim(batch);
    plan_trim(&worker->scratch->plan);
}

/* Input. It normally lies in the worker's buffer, and only leftovers are copied to the client. */

static size_t receive(struct client *client, char *bytes, size_t room) {
    ssize_t size = connection_read(&client->connection, bytes, room);
    if (UNLIKELY(client->connection.tls)) acl_sign_in_by_certificate(client);
    if (size == CONNECTION_ENDED) client->flags |= CLIENT_INPUT_ENDED;
    if (size <= 0) return 0;
    tally_add(&client->facts.bytes_in, size);
    tally_add(&client->facts.reads, 1);
    tally_add(&client->reactor->reads, 1);
    statistics_add(ENGINE_BYTES_IN, size);
    if (UNLIKELY(client->flags & CLIENT_MASTER)) statistics_add(ENGINE_REPLICATION_BYTES_IN, size);
    statistics_add(ENGINE_READS, 1);
    return (size_t)size;
}

struct slice input_kept(const struct client *client) {
    return slice_skip(buffer_slice(&client->input), client->input_done);
}

/* Reads into the worker's buffer, after any small leftover from the last turn. While a large frame
 * keeps filling the buffer, the buffer doubles and we read on, which spares a copy and a turn. */
static void run_fresh_input(struct client *client) {
    struct buffer *bytes = &client->worker->scratch->input;
    bytes->size = 0;
    if (input_kept(client).size) {
        buffer_append(bytes, input_kept(client));
        buffer_free(&client->input);
        client->input_done = 0;
    }
    struct slice input;
    size_t goal = MAX(client->read_size, READ_SIZE);
    for (;; goal *= 2) {
        size_t room = goal - bytes->size;
        bytes->size += receive(client, buffer_reserve(bytes, room), room);
        input = buffer_slice(bytes);
        if (input.size) run_input(client, &input);
        if (input.size < goal || goal == LARGEST_READ || !can_run(client)) break;
    }
    client->read_size = bytes->size > READ_SIZE ? goal : 0;
    if (input.size) buffer_append(&client->input, input);
}

static void receive_more(struct client *client) {
    struct buffer *input = &client->input;
    buffer_drop_front(input, client->input_done);
    client->input_done = 0;
    /* Reads grow with what has really arrived, never with what a frame declares. */
    size_t least = connection_least_read(&client->connection);
    char *end = client_memory_reserve(client, input, MAX(MIN(input->size, READ_SIZE), least));
    input->size += receive(client, end, input->capacity - input->size);
    limits_check_input(client);
}

static void run_kept_input(struct client *client) {
    struct slice input = input_kept(client);
    run_input(client, &input);
    client->input_done = input.size ? client->input.size - input.size : 0;
    if (input.size == 0) buffer_free(&client->input);
}

void input_read_and_run(struct client *client, bool readable) {
    if (readable && input_kept(client).size <= SMALL_LEFTOVER) {
        run_fresh_input(client);
    } else {
        if (readable) receive_more(client);
        run_kept_input(client);
    }
}
