#include "engine/request/batch.h"

#include "base/hashing.h"
#include "engine/client/worker.h"
#include "store/locks/prefetch.h"

enum {
    PREFETCH_LIMIT = 2 * BATCH_LIMIT,
    KEPT_WORDS = 4096,
    COLLECTIONS = ACL_LIST | ACL_HASH | ACL_SET | ACL_SORTEDSET,
};

static void resolve(struct request *request, bool is_logged) {
    const struct known_command *command =
        is_logged ? registry_resolve_logged(request->words, request->count)
                  : registry_resolve(request->words, request->count);
    request->command = command;
    if (command && command->lone_key && command->lone_key < request->count)
        request->key_hash = hash_of(request->words[command->lone_key]);
}

void batch_resolve(struct batch *batch) {
    size_t first = 0;
    for (struct request *request = batch->requests; request < batch->requests + batch->count;
         first += request++->count) {
        if (request->count == 0) continue;
        request->words = batch->words.items + first;
        resolve(request, batch->is_logged);
    }
}

FLATTEN enum resp_result batch_parse(struct batch *batch, struct resp_parser *parser,
                                     struct slice input) {
    batch->count = batch->words.count = 0;
    enum resp_result result = RESP_INCOMPLETE;
    /* An inline command ends the batch, because the next would overwrite its words. */
    for (bool is_inline = false; input.size && !is_inline && batch->count < BATCH_LIMIT;) {
        size_t before = batch->words.count;
        is_inline = *input.data != '*';
        result = resp_parse(parser, &input, &batch->words, &batch->unquoted);
        if (result != RESP_COMPLETE) break;
        batch->requests[batch->count].count = batch->words.count - before;
        batch->ends[batch->count++] = input.data;
    }
    if (batch->count == 0) return result;

    resp_parser_reset(parser); /* The batch may not all run, so the next frame is not known yet. */
    batch_resolve(batch);
    return RESP_COMPLETE;
}

struct targets {
    size_t count;
    struct prefetch_target items[PREFETCH_LIMIT];
};

static void add_target(struct targets *targets, const struct request *request, uint64_t hash,
                       struct lookup_hint *hint) {
    const struct known_command *command = request->command;
    uint8_t member = command->row.member;
    targets->items[targets->count++] = (struct prefetch_target){
        .hash = hash,
        .hint = hint,
        .into_value = command->categories & COLLECTIONS,
        .member = member && member < request->count ? request->words[member] : (struct slice){0}};
}

void batch_prefetch(struct batch *batch, struct db *db) {
    struct targets targets;
    targets.count = 0;
    for (size_t i = 0; i < batch->count && targets.count < PREFETCH_LIMIT; i++) {
        struct request *request = &batch->requests[i];
        const struct known_command *command = request->command;
        if (!request->count || !command || !command_arity_allows(command, request->count)) continue;
        if (command->lone_key) {
            add_target(&targets, request, request->key_hash, &request->hint);
            continue;
        }
        batch->keys.count = 0;
        command_find_keys(command, request->words, request->count, &batch->keys);
        for (size_t k = 0; k < batch->keys.count && targets.count < PREFETCH_LIMIT; k++)
            add_target(&targets, request, hash_of(request->words[batch->keys.items[k].position]),
                       NULL);
    }
    if (targets.count > 1) db_prefetch(db, targets.items, targets.count, workers_count() == 1);
}

void batch_trim(struct batch *batch) {
    if (batch->words.capacity > KEPT_WORDS) VECTOR_FREE(&batch->words);
    if (batch->keys.capacity > KEPT_WORDS) VECTOR_FREE(&batch->keys);
}
