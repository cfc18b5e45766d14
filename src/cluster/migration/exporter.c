#include "cluster/migration/exporter.h"

#include <errno.h>
#include <unistd.h>

#include "base/log.h"
#include "cluster/map/map_edits.h"
#include "cluster/migration/migration.h"
#include "cluster/migration/slot_writes.h"
#include "cluster/peers/agent.h"
#include "cluster/peers/meeting.h"
#include "cluster/sync/change.h"
#include "cluster/view/nodes_file.h"
#include "cluster/view/view.h"
#include "formats/resp/resp.h"
#include "persistence/snapshot/saver.h"
#include "replication/state/timeout.h"
#include "scripting/libraries.h"
#include "settings/settings.h"
#include "store/changelog/journal.h"
#include "store/locks/locks.h"
#include "store/locks/token.h"
#include "store/snapshot/snapshot.h"
#include "sync/pause_point.h"

enum { SPILL_MS = 20, RETRY_US = 100 * 1000, MOST_VAIN_ROUNDS = 3 };

static _Atomic int64_t handover_lag = 1024 * 1024, pause_timeout_ms = 10000; /* Settings. */
static struct agent agent;
static atomic_size_t keys_total, keys_sent;

/* The saver's thread has the link and the error from the cut until the job is done. */
static struct export {
    struct migration *migration;
    struct exchange *link;
    struct buffer error;
    struct save_job job;
    atomic_bool is_copied;
    int copy_failure;
    bool may_be_taken; /* The target may have heard SEAL, and has not said that it did nothing. */
}
export;

int64_t handover_timeout_ms(void) { return MIN(pause_timeout_ms, INT32_MAX); }
struct export_progress exporter_progress(void) {
    return (struct export_progress){keys_total, keys_sent};
}

/* Each step returns whether to go on, and if not has left the reason in the export's error. */

static bool fail(const char *reason) {
    if (!export.error.size) buffer_append(&export.error, slice_of(reason));
    return false;
}

static bool transmit(struct slice bytes) {
    return migration_may_go_on(export.migration, &export.error) &&
           (exchange_send(export.link, bytes) || fail("the connection to the target was lost"));
}

/* The target answers once it has applied all that came before, and has made it last. */
static bool ask(struct slice request) {
    return transmit(request) && meeting_hear(export.link, NULL, &export.error);
}

/* The target takes one import at a time, so its greeting may be long in coming. */
static bool call_target(void) {
    const struct move *move = migration_move(export.migration);
    const struct cluster_map *map = view_acquire();
    const struct node *target = node_named(map, move->target);
    export.link =
        target ? meeting_call(map, target, "IMPORT", slice_of(move->id.text), &export.error) : NULL;
    cluster_map_release(map);
    if (!export.link) return fail("the target has gone");
    exchange_set_patience(export.link, INT64_MAX, migration_is_over(export.migration));
    bool is_greeted = meeting_hear(export.link, NULL, &export.error);
    exchange_set_patience(export.link, replication_timeout_ms(),
                          migration_is_over(export.migration));
    return is_greeted;
}

static void write_library(struct slice code, void *out) {
    resp_write_command(out, (struct slice[]){S("FUNCTION"), S("LOAD"), S("REPLACE"), code}, 4);
}

static bool send_functions(void) {
    struct buffer commands = {0};
    db_take_token(agent.db);
    libraries_each_code(write_library, &commands);
    db_unlock(agent.db);
    bool is_sent = transmit(buffer_slice(&commands));
    buffer_free(&commands);
    return is_sent;
}

/* Copying */

static void at_cut(struct save_job *job, struct db *db) {
    slot_writes_start(job->slots);
    keys_total = saver_keys_total();
    migration_enter(export.migration, COPYING);
}

static void send_piece(struct slice bytes) {
    if (!transmit(bytes)) export.job.cancelled = true;
    keys_sent = snapshot_keys_done();
    PAUSE_POINT("export", "copying");
}

static void on_copied(struct save_job *job, struct db *db, int failure) {
    export.copy_failure = failure;
    export.is_copied = true;
    loop_wake(agent.loop);
}

static bool copy_keys(void) {
    export.job = (struct save_job){.send = send_piece,
                                   .slots = &migration_move(export.migration)->slots,
                                   .at_cut = at_cut,
                                   .on_done = on_copied};
    saver_submit(&export.job);
    bool has_room = true;
    while (!export.is_copied) {
        loop_turn(agent.loop, SPILL_MS);
        has_room = has_room && slot_writes_spill();
        if (!has_room) export.job.cancelled = true;
    }
    if (!has_room) return fail("writes to the slots outran it, and dir has no room for them");
    return !export.copy_failure || fail(strerror(export.copy_failure));
}

/* Streaming */

/* Sends those that there are now, however many come meanwhile. */
static bool send_writes(void) {
    struct buffer piece = {0};
    journal_merge();
    bool is_good = true;
    for (size_t left = slot_writes_waiting(); is_good && left; left -= MIN(left, piece.size)) {
        int failure = slot_writes_take(&piece);
        is_good = failure ? fail(strerror(failure)) : transmit(buffer_slice(&piece));
    }
    buffer_free(&piece);
    return is_good;
}

static bool etcd_answers(void) {
    struct buffer trouble = {0};
    bool answers = change_catch_up(agent.db, &trouble);
    buffer_free(&trouble);
    if (!answers) usleep(RETRY_US);
    return answers;
}

/* Clients are held only once little is left, or if that will never be, and only if etcd is there to
 * end the hold. */
static bool catch_up(void) {
    migration_enter(export.migration, STREAMING);
    size_t least = SIZE_MAX;
    for (int vain_rounds = 0; send_writes() && ask(S("ACK\r\n"));) {
        PAUSE_POINT("export", "streaming");
        size_t waiting = slot_writes_waiting();
        vain_rounds += waiting > least - least / 8;
        least = MIN(least, waiting);
        if ((waiting <= (size_t)handover_lag || vain_rounds >= MOST_VAIN_ROUNDS) && etcd_answers())
            return true;
    }
    return false;
}

/* Handing over */

static int set_seal(const struct slot_set *slots, enum seal_stage stage) {
    struct view_edit edit = view_begin(agent.db);
    edit.map->local.sealed = *slots;
    edit.map->local.seal_stage = stage;
    return view_commit(edit);
}

static void unseal(void) { set_seal(&(struct slot_set){0}, SEAL_IN_DOUBT); }

static bool prepare_seal(void) {
    int failure = set_seal(&migration_move(export.migration)->slots, SEAL_PREPARED);
    if (failure)
        buffer_printf(&export.error, "the source cannot save %s: %s", nodes_file_name(),
                      strerror(failure));
    return !failure;
}

static bool hand_over(void) {
    migration_enter(export.migration, HANDING_OVER);
    set_seal(&migration_move(export.migration)->slots, SEAL_HELD);
    exchange_set_patience(export.link, handover_timeout_ms(), migration_is_over(export.migration));
    PAUSE_POINT("export", "held");
    if (!send_writes() || !migration_may_go_on(export.migration, &export.error)) return false;
    export.may_be_taken = true;
    if (!transmit(S("SEAL\r\n"))) return false;
    PAUSE_POINT("export", "sealed");
    struct slice answer;
    bool is_taken = meeting_hear(export.link, &answer, &export.error);
    export.may_be_taken = !slice_starts_with(answer, S("ERR "));
    return is_taken && etcd_answers();
}

/* Whatever the target said, only the map says how it ended. The link outlasts the first try, or the
 * target would give its loss as the reason. */
static void settle(void) {
    const char *reason = export.error.size ? buffer_text(&export.error) : "it was interrupted";
    if (!export.may_be_taken) unseal();
    bool is_over = migration_give_up(export.migration, agent.db, reason);
    if (export.link) exchange_close(export.link);
    if (!is_over && export.may_be_taken)
        set_seal(&migration_move(export.migration)->slots, SEAL_IN_DOUBT);
    while (!migration_give_up(export.migration, agent.db, reason)) usleep(RETRY_US);
    if (export.may_be_taken) unseal();
}

static void run_export(struct migration *migration) {
    export = (struct export){migration};
    if (migration_may_begin(migration, &export.error) && call_target() && send_functions() &&
        copy_keys() && prepare_seal() && catch_up())
        hand_over();
    db_take_token(agent.db);
    db_lock_all(agent.db);
    slot_writes_stop();
    db_unlock(agent.db);
    settle();
    keys_total = keys_sent = 0;
    buffer_free(&export.error);
    migration_release(migration);
}

/* The thread */

static void give_up_sealed(struct cluster_map *map, void *context, struct buffer *error) {
    const struct move *move = slot_move(map, slot_set_next(&map->local.sealed, 0));
    if (move && is_me(map, move->source)) map_give_up_move(map, move->id, "the source restarted");
}

static bool has_seal_to_settle(void) {
    const struct cluster_map *map = view_acquire();
    bool has_one = !slot_set_is_empty(&map->local.sealed) && map->local.standing != FORGOTTEN;
    cluster_map_release(map);
    return has_one;
}

static void settle_after_restart(void) {
    struct buffer error = {0};
    for (;
         has_seal_to_settle() && change_map(agent.db, give_up_sealed, NULL, &error) != CHANGE_MADE;
         buffer_free(&error))
        usleep(RETRY_US);
    unseal();
}

/* It turns the loop while it copies, and so may be called again from inside itself. */
static void run_exports(struct task *task) {
    static bool is_running, has_settled;
    if (is_running) return;
    is_running = true;
    if (!has_settled) settle_after_restart();
    has_settled = true;
    for (struct migration *migration; (migration = migration_claim_export());)
        run_export(migration);
    is_running = false;
}

void exporter_note_new_map(void) {
    static struct task task = {run_exports};
    loop_post(agent.loop, &task);
}

void exporter_prepare(void) { agent_prepare(&agent); }

void exporter_start(void) {
    exporter_note_new_map();
    agent_start(&agent, "slot-export");
}

// clang-format off
const struct setting exporter_settings[] = {
    {"cluster-slot-migration-handoff-max-lag-bytes", SETTING_BYTES, &handover_lag, 0, INT64_MAX,
     .summary = "An atomic migration holds its slots' clients once this little is left to send."},
    {"cluster-slot-migration-write-pause-timeout", SETTING_INT, &pause_timeout_ms, 0, INT64_MAX,
     .summary = "Milliseconds that it then waits for the target, before giving up."},
    {0},
};
// clang-format on
