#include "cluster/migration/importer.h"

#include <unistd.h>

#include "base/clock.h"
#include "cluster/map/map_edits.h"
#include "cluster/migration/exporter.h"
#include "cluster/migration/migration.h"
#include "cluster/peers/peers.h"
#include "cluster/sync/change.h"
#include "cluster/sync/watcher.h"
#include "cluster/view/trimming.h"
#include "cluster/view/view.h"
#include "engine/admission/gates.h"
#include "engine/admission/pause.h"
#include "engine/admission/routes.h"
#include "engine/client/limits.h"
#include "engine/exec/dispatch.h"
#include "engine/exec/durability.h"
#include "engine/exec/replay_errors.h"
#include "engine/exec/replayer.h"
#include "formats/rdb/rdb.h"
#include "replication/master/replicas.h"
#include "replication/state/history.h"
#include "replication/state/local_log.h"
#include "replication/state/timeout.h"
#include "store/changelog/effects.h"
#include "store/locks/locks.h"
#include "store/locks/token.h"
#include "sync/pause_point.h"
#include "text/number.h"

enum { NAP_US = 100, PAUSED_NAP_US = 10 * 1000, RETRY_US = 100 * 1000, LARGE_PAYLOAD = 64 * 1024 };

static atomic_size_t buffered_bytes, most_buffered_bytes;

struct import {
    struct db *db;
    struct migration *migration;
    struct exchange *link;
    struct client *replayer;
    struct buffer error;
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
        if (node->is_eligible && id_equal(node->group, my_node(map)->group) &&
            !peer_has_failed(node->id))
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

/* RESTORE would decode the value with its shard held, and other slots' clients need that. */
static bool restore_large(struct import *import, const struct request *request,
                          struct rdb_key *record) {
    struct db *db = client_db(import->replayer);
    for (; may_go_on(import); nap()) {
        if (!db_try_lock_shard(db, request->lone_key.shard)) continue;
        bool may_write = route_of(request->lone_key.slot).state == SLOT_INCOMING && !pause_is_on();
        if (may_write) {
            db_select(db, import->replayer->db_id);
            db_set_time(db, clock_unix_ms());
            db_set_policy(db, (struct db_policy){EXPIRY_IGNORE});
            db_restore(db, record);
            db_command_ended(db, request->words, request->count);
        }
        db_unlock(db);
        if (may_write) return true;
    }
    rdb_key_free(record);
    return false;
}

/* Only as a snapshot writes it: RESTORE key deadline payload REPLACE ABSTTL [IDLETIME | FREQ n]. */
static bool decode_if_large(const struct request *request, struct rdb_key *record) {
    enum { KEY = 1, DEADLINE, PAYLOAD, REPLACE, ABSTTL, USAGE_KIND, USAGE };
    const struct slice *words = request->words;
    if (request->count <= ABSTTL || words[PAYLOAD].size < LARGE_PAYLOAD ||
        !slice_is(words[0], "RESTORE") || !slice_is(words[ABSTTL], "ABSTTL"))
        return false;
    *record = (struct rdb_key){words[KEY]};
    if (request->count > USAGE && number_parse_int(words[USAGE], &record->usage.amount))
        record->usage.kind =
            slice_is(words[USAGE_KIND], "FREQ") ? USAGE_FREQUENCY : USAGE_IDLE_SECONDS;
    struct rdb_reader *reader = number_parse_int(words[DEADLINE], &record->deadline_ms)
                                    ? rdb_reader_of_payload(words[PAYLOAD])
                                    : NULL;
    /* A string would lie in the reader, and is quick to restore anyway. */
    bool is_decoded =
        reader && rdb_read_payload_value(reader, record) && record->type != TYPE_STRING;
    if (reader) rdb_reader_close(reader);
    return is_decoded;
}

static bool apply(struct import *import, const struct request *request) {
    if (request->count == 1 && !request->command) return answer(import, request->words[0]);
    struct rdb_key record;
    if (decode_if_large(request, &record)) return restore_large(import, request, &record);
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
        for (size_t i = 0; i < batch->count; i++)
            if (batch->requests[i].count && !apply(import, &batch->requests[i])) return false;
        exchange_take(import->link, (size_t)(batch->ends[batch->count - 1] - input.data));
    }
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
