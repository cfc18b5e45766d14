#include "engine/exec/transaction.h"

#include "engine/admission/admission.h"
#include "engine/client/limits.h"
#include "engine/exec/call.h"
#include "engine/keywatch/watches.h"

NOT_INLINE void transaction_queue(struct client *client, const struct request *request) {
    struct transaction *transaction = &client->transaction;
    reply_simple(&client->reply, "QUEUED");
    if (transaction->doomed) return;
    struct request copy = *request;
    copy.words = words_copy(request->words, request->count);
    if (request_has_lone_key(&copy)) copy.lone_key.bytes = copy.words[copy.command->lone_key];
    VECTOR_PUSH(&transaction->requests, copy);
    transaction->bytes += sizeof copy + memory_size(copy.words);
    transaction->any_flags |= request->command->row.flags;
    transaction->all_flags &= request->command->row.flags;
    limits_check_input(client);
}

static bool has_exec(const struct batch *batch) {
    for (const struct request *at = batch->requests; at < batch->requests + batch->count; at++)
        if (at->count && at->command && at->command->row.flags & CMD_RUNS_QUEUE) return true;
    return false;
}

void transaction_prefetch(struct client *client, const struct batch *batch) {
    struct request *queue = client->transaction.requests.items;
    size_t count = has_exec(batch) ? client->transaction.requests.count : 0;
    for (size_t done = 0; done < count;)
        done += worker_prefetch(client->worker, client->db_id, queue + done, count - done);
}

static void free_requests(struct transaction *transaction) {
    for (size_t i = 0; i < transaction->requests.count; i++)
        memory_free((void *)transaction->requests.items[i].words);
    VECTOR_FREE(&transaction->requests);
}

void transaction_discard(struct client *client) {
    free_requests(&client->transaction);
    client->transaction = (struct transaction){0};
    client->flags &= ~(unsigned)CLIENT_IN_MULTI;
    watches_clear(client);
}

static enum status cmd_multi(struct client *client, struct args *args, struct reply *reply) {
    if (client->flags & CLIENT_IN_MULTI)
        return reply_error(reply, "ERR MULTI calls can not be nested");
    client->flags |= CLIENT_IN_MULTI;
    client->transaction.all_flags = ~0U;
    return reply_ok(reply);
}

static enum status cmd_discard(struct client *client, struct args *args, struct reply *reply) {
    if (!(client->flags & CLIENT_IN_MULTI)) return reply_error(reply, "ERR DISCARD without MULTI");
    transaction_discard(client);
    return reply_ok(reply);
}

static void run_queued(struct client *client, const struct request *request, struct reply *reply) {
    if (admit(client, request, ON_EXEC, reply) == ADMITTED) call_nested(client, request, reply);
}

static enum status cmd_exec(struct client *client, struct args *args, struct reply *reply) {
    if (!(client->flags & CLIENT_IN_MULTI)) return reply_error(reply, "ERR EXEC without MULTI");
    const struct transaction *transaction = &client->transaction;
    enum status status = STATUS_OK;
    if (transaction->doomed) {
        status = reply_error(reply, "EXECABORT Transaction discarded because of previous errors.");
    } else if (!watches_are_intact(client)) {
        reply_null_array(reply);
    } else {
        watches_clear(client);
        reply_array(reply, transaction->requests.count);
        for (size_t i = 0; i < transaction->requests.count; i++)
            run_queued(client, &transaction->requests.items[i], reply);
    }
    transaction_discard(client);
    return status;
}

static enum status cmd_watch(struct client *client, struct args *args, struct reply *reply) {
    if (client->flags & CLIENT_IN_MULTI)
        return reply_error(reply, "ERR WATCH inside MULTI is not allowed");
    while (args_more(args)) watches_add(client, args_next(args));
    return reply_ok(reply);
}

static enum status cmd_unwatch(struct client *client, struct args *args, struct reply *reply) {
    watches_clear(client);
    return reply_ok(reply);
}

enum { CONTROL = CMD_NO_SCRIPT | CMD_ANY_STATE | CMD_FAST | CMD_ALLOW_BUSY };

// clang-format off
const struct command transaction_commands[] = {
    {"multi", .run_for_client = cmd_multi, .arity = 1, .flags = CONTROL | CMD_NEVER_QUEUED,
     .acl = ACL_TRANSACTION, .summary = "Starts queueing commands for EXEC."},
    {"exec", .run_for_client = cmd_exec, .arity = 1,
     .flags = CMD_NO_SCRIPT | CMD_ANY_STATE | CMD_SKIP_SLOWLOG | CMD_NEVER_QUEUED | CMD_RUNS_QUEUE,
     .acl = ACL_TRANSACTION,
     .summary = "Runs the queued commands as one, unless a watched key has changed."},
    {"discard", .run_for_client = cmd_discard, .arity = 1, .flags = CONTROL | CMD_NEVER_QUEUED,
     .acl = ACL_TRANSACTION, .summary = "Drops the queued commands and stops watching keys."},
    {"watch", .run_for_client = cmd_watch, .arity = -2, .flags = CONTROL | CMD_NEVER_QUEUED,
     .acl = ACL_TRANSACTION, .keys = {KEYS_IN(1, -1, 1, USE_PEEK)}, .syntax = "key [key ...]",
     .summary = "Makes the next EXEC fail if any of these keys changes first."},
    {"unwatch", .run_for_client = cmd_unwatch, .arity = 1, .flags = CONTROL,
     .acl = ACL_TRANSACTION, .summary = "Stops watching keys."},
    {0},
};
// clang-format on
