#include "persistence/aof/aof_replay.h"

#include <sched.h>

#include "base/log.h"
#include "engine/client/client.h"
#include "engine/exec/dispatch.h"
#include "engine/exec/replay_errors.h"
#include "engine/exec/replayer.h"
#include "engine/stats/statistics.h"
#include "persistence/aof/aof_format.h"
#include "persistence/snapshot/loader.h"
#include "store/changelog/effects.h"
#include "store/keyspace/lock_rules.h"

enum { BATCHES_PER_REPORT = 256, WARNING_LIMIT = 10 };

bool aof_can_replay(const struct slice *words, size_t count) {
    const struct known_command *command = registry_resolve_logged(words, count);
    if (!command || !command_arity_allows(command, count)) return false;
    return command->row.flags & (CMD_WRITE | CMD_READONLY | CMD_MAY_REPLICATE) ||
           command->categories & ACL_SCRIPTING || slice_is(words[0], "select") ||
           slice_is(words[0], "multi") || slice_is(words[0], "exec") ||
           slice_is(words[0], "ping") || slice_is(words[0], "cluster");
}

struct replay {
    struct client *client;
    struct slice file, rest;
    size_t failures;
};

/* MULTI and EXEC are skipped: each transaction was verified whole, and no client can read yet. */
static bool fill_batch(struct batch *batch, struct slice *rest) {
    batch->count = batch->words.count = 0;
    for (size_t first = 0; batch->count < BATCH_LIMIT && aof_next_command(rest, &batch->words);
         first = batch->words.count) {
        struct slice name = batch->words.items[first];
        if (slice_is(name, "multi") || slice_is(name, "exec")) {
            batch->words.count = first;
            continue;
        }
        batch->requests[batch->count].count = batch->words.count - first;
        batch->ends[batch->count++] = rest->data;
    }
    batch_resolve(batch);
    return batch->count > 0;
}

static bool run_one(struct replay *replay, const struct request *request, const char *end,
                    struct buffer *error) {
    struct reply *reply = &replay->client->reply;
    reply_rewind(reply, 0);
    enum outcome outcome;
    while ((outcome = dispatch(replay->client, request)) == OUTCOME_LATER) sched_yield();
    if (LIKELY(outcome == OUTCOME_DONE)) return true;
    struct slice answer = replay_error_in(buffer_slice(&reply->bytes));
    buffer_printf(error, "the %s command that ends at offset %zu failed: %s",
                  request->command->full_name, (size_t)(end - replay->file.data),
                  log_user_data(answer).text);
    statistics_add(ENGINE_REPLAY_ERRORS, 1);
    if (!replay_may_skip(answer, REPLAY_OF_LOG)) return false;
    if (replay->failures++ < WARNING_LIMIT)
        log_write(LOG_WARNING, "In the append-only log, %s", buffer_text(error));
    error->size = 0;
    return true;
}

bool aof_replay(struct slice file, size_t start, bool is_sealed, size_t loaded_before,
                struct buffer *error) {
    ASSERT(!thread_uses_token() && !thread_holds_a_shard());
    ASSERT(start <= file.size);
    struct replay *replay = &(struct replay){replayer_create(), file, slice_skip(file, start)};
    if (is_sealed) replay->client->flags |= CLIENT_READS_OWN_LOG;
    db_mute_streams(client_db(replay->client), 1U << STREAM_FOR_LOG | 1U << STREAM_FOR_REPLICAS);
    struct batch *batch = &replay->client->worker->scratch->batch;
    bool is_good = true;
    for (size_t batches = 0; is_good && fill_batch(batch, &replay->rest); batches++) {
        replayer_prefetch(replay->client);
        for (size_t i = 0; is_good && i < batch->count; i++)
            is_good = run_one(replay, &batch->requests[i], batch->ends[i], error);
        if (batches % BATCHES_PER_REPORT == 0)
            loading_progress(loaded_before + file.size - replay->rest.size);
    }
    if (replay->failures > WARNING_LIMIT)
        log_write(LOG_WARNING, "In all, %zu of its commands failed", replay->failures);
    replayer_destroy(replay->client);
    return is_good;
}
