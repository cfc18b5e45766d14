#include "cluster/migration/importer.h"

#include <unistd.h>

#include "base/clock.h"
#include "cluster/map/map_edits.h"
#include "cluster/migration/exporter.h"
#include "cluster/migration/migration.h"
#include "cluster/migration/prefaulter.h"
#include "cluster/peers/peers.h"
#include "cluster/sync/change.h"
#include "cluster/sync/watcher.h"
#include "cluster/view/trimming.h"
#include "cluster/view/view.h"
#include "engine/admission/gates.h"
#include "engine/admission/memory_limit.h"
#include "engine/admission/pause.h"
#include "engine/admission/routes.h"
#include "engine/client/limits.h"
#include "engine/exec/dispatch.h"
#include "engine/exec/durability.h"
#include "engine/exec/replay_errors.h"
#include "engine/exec/replayer.h"
#include "replication/master/replicas.h"
#include "replication/state/history.h"
#include "replication/state/local_log.h"
#include "replication/state/timeout.h"
#include "store/changelog/effects.h"
#include "store/locks/locks.h"
#include "store/locks/token.h"
#include "store/snapshot/record_readers.h"
#include "sync/pause_point.h"

enum { NAP_US = 100, PAUSED_NAP_US = 10 * 1000, RETRY_US = 100 * 1000 };

static atomic_size_t buffered_bytes, most_buffered_bytes;

struct import {
    struct db *db;
    struct migration *migration;
    struct exchange *link;
    struct client *replayer;
    struct buffer error;
    size_t applied_bytes;
    bool is_sealed, is_in_doubt;
};

struct import_buffer importer_buffer(void) {
    return (struct import_buffer){buffered_bytes, most_buffered_bytes};
}

/* Each step returns whether to go on. If not, the import has an error, or is sealed. */

static bool fail(struct import *import, const char *reason) {
    if (!import->error.size) buffer_append(&import->error, slice_of(reason));
    return false;
}

static bool may_go_on(struct import *import) {
    return migration_may_go_on(import->migration, &import->error);
}

/* Making it last */

/* Any that could take this node's place counts, even if its link is down just now. */
static bool lacks_a_replica(int64_t offset) {
    const struct cluster_map *map = view_acquire();
    bool is_lacking = false;
    EACH_NODE (node, map)
        if (node->is_eligible && id_equal(node->group, my_node(map)->group))
            is_lacking |= !replicas_node_has(node->id.text, offset);
    cluster_map_release(map);
    return is_lacking || replicas_count(offset).behind;
}

static bool await_replicas(struct import *import, int64_t patience_ms) {
    int64_t offset = durability_positions().in_stream, start_ms = clock_steady_ms();
    if (lacks_a_replica(offset)) history_ask_for_acks();
    for (; lacks_a_replica(offset) && may_go_on(import); usleep(NAP_US))
        if (clock_steady_ms() - start_ms > patience_ms)
            return fail(import, "the target's replicas are not keeping up");
    return may_go_on(import);
}

static bool make_last(struct import *import, int64_t patience_ms) {
    return (local_log_sync() ||
            fail(import, "the target cannot sync its append-only log, or is still making one")) &&
           await_replicas(import, patience_ms);
}

static void take_slots(struct cluster_map *map, void *context, struct buffer *error) {
    const struct move *move = context;
    if (!record_find(map, MOVES, move->id)) {
        buffer_append(error, S("it is over"));
        return;
    }
    record_remove(map, MOVES, move->id);
    map_give_slots(map, my_group(map), &move->slots);
    map_bump_epoch(map, my_group(map));
}

static void seal(struct import *import) {
    migration_enter(import->migration, HANDING_OVER);
    if (!make_last(import, handover_timeout_ms() / 2)) return;
    PAUSE_POINT("import", "sealed");
    enum change_result result = change_map(
        import->db, take_slots, (void *)migration_move(import->migration), &import->error);
    PAUSE_POINT("import", "committed");
    import->is_sealed = result == CHANGE_MADE;
    import->is_in_doubt = result == CHANGE_IN_DOUBT;
}

/* Applying */

static bool answer(struct import *import, struct slice request) {
    if (slice_is(request, "SEAL")) {
        seal(import);
        return false;
    }
    migration_enter(import->migration, STREAMING);
    return make_last(import, replication_timeout_ms() / 2) && meeting_say(import->link, S("OK"));
}

static void nap(void) { usleep(pause_is_on() ? PAUSED_NAP_US : 1); }

/* Admits and locks a write that goes straight to the store. */
static bool lock_slot(struct import *import, unsigned slot) {
    struct db *db = client_db(import->replayer);
    memory_limit_admits(import->replayer, CMD_WRITE | CMD_DENY_OOM); /* It only makes room. */
    for (; may_go_on(import); nap()) {
        if (!db_try_lock_shard(db, shard_of_slot(slot))) continue;
        bool is_incoming = route_of(slot).state == SLOT_INCOMING;
        if (is_incoming && !pause_is_on()) {
            db_select(db, import->replayer->db_id);
            db_set_time(db, clock_unix_ms());
            db_set_policy(db, (struct db_policy){EXPIRY_IGNORE});
            return true;
        }
        db_unlock(db);
        if (!is_incoming && may_go_on(import))
            return fail(import, "the source sent a key of a slot that is not moving");
    }
    return false;
}

/* RESTORE would decode the value with its shard held, and other slots' clients need that. */
static bool restore_large(struct import *import, const struct request *request,
                          struct rdb_key *record) {
    if (!lock_slot(import, request->lone_key.slot)) {
        rdb_key_free(record);
        return false;
    }
    struct db *db = client_db(import->replayer);
    db_restore(db, record);
    db_command_ended(db, request->words, request->count);
    db_unlock(db);
    return true;
}

static bool is_set(const struct request *request, struct rdb_key *record) {
    return request_has_lone_key(request) && record_read_set(request->words, request->count, record);
}

/* A snapshot sends a slot's keys together, so one lock does for a row of strings. Returns how many
 * it has stored. */
static size_t set_strings(struct import *import, const struct request *requests, size_t count,
                          struct rdb_key *record) {
    unsigned slot = requests->lone_key.slot;
    if (!lock_slot(import, slot)) return 0;
    struct db *db = client_db(import->replayer);
    const struct request *request = requests;
    do {
        db_set_lone_key(db, request->lone_key, request->hint);
        db_set_string(db, record->key, record->string, record->deadline_ms);
        db_command_ended(db, request->words, request->count);
        if (db_is_logging()) db_end_unit(db); /* A replica would have to queue a longer one. */
    } while (++request < requests + count && is_set(request, record) &&
             request->lone_key.slot == slot);
    db_unlock(db);
    return (size_t)(request - requests);
}

static bool run(struct import *import, const struct request *request) {
    struct reply *reply = &import->replayer->reply;
    reply_rewind(reply, 0);
    enum outcome outcome;
    while ((outcome = dispatch(import->replayer, request)) == OUTCOME_LATER && may_go_on(import))
        nap();
    /* It may have lined up for the token, and would hold up all behind it. */
    while (!db_end_idle_wait(client_db(import->replayer))) continue;
    if (LIKELY(outcome == OUTCOME_DONE)) return true;
    if (may_go_on(import))
        buffer_printf(&import->error, "the target cannot apply a command: %.*s",
                      SLICE_ARGS(replay_error_in(buffer_slice(&reply->bytes))));
    return false;
}

/* Returns how many of the requests it has applied, which is none only if it cannot go on. */
static size_t apply(struct import *import, const struct request *requests, size_t count) {
    struct rdb_key record;
    if (!requests->count) return 1;
    if (is_set(requests, &record)) return set_strings(import, requests, count, &record);
    if (requests->count == 1 && !requests->command) return answer(import, requests->words[0]);
    if (record_read_large_restore(requests->words, requests->count, &record))
        return restore_large(import, requests, &record);
    return run(import, requests);
}

static bool apply_input(struct import *import) {
    struct client *replayer = import->replayer;
    struct batch *batch = &replayer->worker->scratch->batch;
    struct slice input = exchange_input(import->link);
    buffered_bytes = input.size;
    most_buffered_bytes = MAX(most_buffered_bytes, input.size);
    enum resp_result result;
    while ((result = batch_parse(batch, &replayer->parser, input = exchange_input(import->link))) ==
           RESP_COMPLETE) {
        replayer_prefetch(replayer);
        for (size_t i = 0, applied; i < batch->count; i += applied)
            if (!(applied = apply(import, &batch->requests[i], batch->count - i))) return false;
        size_t size = (size_t)(batch->ends[batch->count - 1] - input.data);
        exchange_take(import->link, size);
        import->applied_bytes += size;
    }
    prefaulter_note_import(import->applied_bytes);
    durability_make_safe();
    if (gate_is_closed(GATE_MEMORY)) return fail(import, "the target has reached its maxmemory");
    return (result == RESP_INCOMPLETE || fail(import, replayer->parser.error)) && may_go_on(import);
}

/* Keys that an earlier migration left must not mix with the source's. */
static void clear_slots(struct import *import) {
    struct view_edit edit = view_hold(import->db);
    if (!*migration_is_over(import->migration))
        trim_slots(import->db, &migration_move(import->migration)->slots);
    view_abandon(edit);
}

static void run_import(struct import *import) {
    import->replayer = replayer_create();
    import->replayer->flags |= CLIENT_IMPORTS_SLOTS;
    import->replayer->parser.max_bulk_size = limits_bulk_size(import->replayer);
    db_defer_merging(client_db(import->replayer));
    clear_slots(import);
    migration_enter(import->migration, COPYING);
    exchange_set_patience(import->link, INT64_MAX, migration_is_over(import->migration));
    PAUSE_POINT("import", "ready");
    bool goes_on = meeting_say(import->link, S("OK"));
    while (goes_on && exchange_receive(import->link)) {
        goes_on = apply_input(import);
        PAUSE_POINT("import", "applied");
    }
    durability_make_safe();
    replayer_destroy(import->replayer);
    buffered_bytes = 0;
    exchange_set_patience(import->link, MEETING_PATIENCE_MS, NULL);
}

/* The reason goes into the map first, or the source's guess at it might. */
static void give_up(struct import *import) {
    fail(import, "the connection to the source was lost");
    const char *reason = buffer_text(&import->error);
    bool is_over = !import->is_in_doubt && watcher_is_in_touch(NULL) &&
                   migration_give_up(import->migration, import->db, reason);
    if (!import->is_in_doubt) meeting_refuse(import->link, slice_of(reason));
    connection_shutdown(exchange_connection(import->link));
    while (!is_over && !(is_over = migration_give_up(import->migration, import->db, reason)))
        usleep(RETRY_US);
}

void importer_receive(struct db *db, const struct visit *visit) {
    struct import import = {db, .link = visit->exchange};
    struct id move;
    id_read(visit->subject, &move);
    import.migration = migration_claim_import(move);
    if (!import.migration && change_catch_up(db, &import.error))
        import.migration = migration_claim_import(move);
    if (import.migration) {
        if (migration_may_begin(import.migration, &import.error)) run_import(&import);
        if (import.is_sealed)
            meeting_say(import.link, S("OK"));
        else
            give_up(&import);
        migration_release(import.migration);
    } else {
        fail(&import, "it has no such migration waiting");
        meeting_refuse(import.link, buffer_slice(&import.error));
    }
    buffer_free(&import.error);
}
