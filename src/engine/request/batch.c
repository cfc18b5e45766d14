#include "engine/request/batch.h"

#include "store/locks/prefetch.h"

enum {
    PREFETCH_LIMIT = 2 * BATCH_LIMIT,
    KEPT_WORDS = 4096,
};

static void resolve(struct request *request, bool is_logged) {
    request_set_command(request, is_logged ? registry_resolve_logged(request->words, request->count)
                                           : registry_resolve(request->words, request->count));
}

void batch_resolve(struct batch *batch) {
    size_t first = 0;
    for (struct request *request = batch->requests; request < batch->requests + batch->count;
         first += request++->count) {
        if (request->count == 0) continue;
        request->words = batch->words.items + first;
        resolve(request, batch->is_logged);
        if (keys_have_slots && request_has_lone_key(request)) db_prefetch_slot(&request->lone_key);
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

/* Prefetching */

struct targets {
    struct db *db;
    bool alone, has_overflowed;
    size_t count;
    struct prefetch_target items[PREFETCH_LIMIT];
    struct key keys[PREFETCH_LIMIT]; /* For the targets of commands with several. */
};

static void fetch_targets(struct targets *targets) {
    if (targets->count > 1)
        db_prefetch(targets->db, targets->items, targets->count, targets->alone);
    targets->count = 0;
}

static void make_room(struct targets *targets) {
    if (LIKELY(targets->count < PREFETCH_LIMIT)) return;
    fetch_targets(targets);
    targets->has_overflowed = true;
}

static void add_target(struct targets *targets, const struct request *request,
                       const struct key *key, struct lookup_hint *hint) {
    const struct known_command *command = request->command;
    uint8_t member = command->row.member;
    if (keys_have_slots) db_prefetch_table(key);
    targets->items[targets->count++] = (struct prefetch_target){
        .key = key,
        .hint = hint,
        .is_written = !command->is_pure_read,
        .into_value = command->prefetches_value,
        .member = member && member < request->count ? request->words[member] : (struct slice){0}};
}

static void add_targets(struct targets *targets, struct request *request, struct plan *plan) {
    if (request_has_lone_key(request)) {
        make_room(targets);
        add_target(targets, request, &request->lone_key, &request->hint);
        return;
    }
    plan_make(plan, request);
    for (size_t i = 0; i < plan->keys.count; i++) {
        make_room(targets);
        targets->keys[targets->count] = plan->keys.items[i].key;
        add_target(targets, request, &targets->keys[targets->count], NULL);
    }
}

size_t requests_prefetch(struct request *requests, size_t count, struct plan *plan, struct db *db,
                         bool alone) {
    struct targets targets;
    targets.db = db;
    targets.alone = alone;
    targets.has_overflowed = false;
    targets.count = 0;
    size_t done = 0;
    while (done < count && targets.count < PREFETCH_LIMIT && !targets.has_overflowed) {
        struct request *request = &requests[done++];
        const struct known_command *command = request->command;
        if (request->count && command && command_arity_allows(command, request->count))
            add_targets(&targets, request, plan);
    }
    fetch_targets(&targets);
    return done;
}

void batch_trim(struct batch *batch) {
    if (batch->words.capacity > KEPT_WORDS) VECTOR_FREE(&batch->words);
}
