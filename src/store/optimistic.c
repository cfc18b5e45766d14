#include "store/optimistic.h"

#include "store/changelog/effects.h"
#include "store/changelog/events.h"
#include "store/db.h"
#include "store/entries/reaper.h"
#include "store/fields.h"
#include "store/key_ref.h"
#include "store/keyspace/statistics.h"
#include "store/undo_log.h"

enum {
    COPIED_BYTES = 32 * 1024, /* Copying more would cost more than the token does. */
    LOGGED_BYTES = 4 * 1024 * 1024,
};

bool db_is_optimistic(const struct db *db) { return db->optimism != CERTAIN; }
bool db_is_doomed(const struct db *db) { return db->optimism == DOOMED; }

bool db_begin_optimism(struct db *db) {
    ASSERT(db->optimism == CERTAIN && !db->uses_token && !db->is_sharing);
    if (!script_lock_try_share()) return false;
    undo_log_open(db);
    store_hold_back_counts();
    db->optimism = OPTIMISTIC;
    db->may_settle = true;
    return true;
}

/* Undoing */

static void put_entry_back(struct db *db, struct slice key, struct entry *entry) {
    struct key_ref ref = key_ref_to_write(db, key);
    if (ref.entry) reaper_free_entry(key_ref_take(&ref));
    if (entry) key_ref_fill(&ref, entry);
}

static void put_header_back(struct db *db, struct slice key, const struct undo_step *step) {
    struct key_ref ref = key_ref_to_write(db, key);
    int64_t deadline_ms = entry_deadline(ref.entry);
    key_ref_update(&ref, entry_with_deadline(ref.entry, step->deadline_ms), deadline_ms);
    entry_set_usage_bits(ref.entry, step->usage);
}

/* An edit that emptied a value deleted its key, and its inverse creates the key again. */
static void apply_inverse(struct db *db, struct slice key, const struct undo_step *step) {
    struct edit edit;
    struct inverse inverse = undo_step_inverse(db, step);
    inverse.apply(db_edit_value(db, key, step->type, &edit), &inverse);
    db_commit_always(&edit, NULL, 0);
}

/* Returns whether there was a write to undo. */
static bool roll_back(struct db *db) {
    struct db_policy policy = db->policy;
    int db_id = db->db_id;
    bool has_written = false;
    db->policy = (struct db_policy){.expiry = EXPIRY_IGNORE, .no_touch = true};
    for (const struct undo_step *step; (step = undo_log_pop(db));) {
        struct slice key = undo_step_key(db, step);
        db->db_id = step->db_id;
        has_written |= step->kind != STEP_HEADER;
        switch (step->kind) {
        case STEP_ENTRY: put_entry_back(db, key, undo_step_entry(db, step)); break;
        case STEP_HEADER: put_header_back(db, key, step); break;
        case STEP_INVERSE: apply_inverse(db, key, step);
        }
    }
    db->policy = policy;
    db->db_id = db_id;
    effects_discard(db);
    return has_written;
}

/* Ending */

static void become_certain(struct db *db, bool is_kept) {
    undo_log_close(db);
    db->optimism = CERTAIN;
    store_release_counts(is_kept);
    script_lock_leave();
    db_signal_run_ended(db, is_kept);
}

enum ending db_end_optimism(struct db *db) {
    if (LIKELY(db->optimism == CERTAIN)) return ENDED_WELL;
    enum ending ending = db->optimism == OPTIMISTIC ? ENDED_WELL
                         : roll_back(db)            ? ENDED_BY_UNDOING
                                                    : ENDED_BEFORE_WRITING;
    become_certain(db, ending == ENDED_WELL);
    return ending;
}

void db_doom(struct db *db) {
    ASSERT(db->optimism != CERTAIN);
    db->optimism = DOOMED;
}

void db_forbid_settling(struct db *db) { db->may_settle = false; }

bool db_settle(struct db *db) {
    if (LIKELY(db->optimism == CERTAIN)) return true;
    if (db->optimism == OPTIMISTIC && db->may_settle && db_try_add_token(db))
        become_certain(db, true);
    else
        db_doom(db);
    return db->optimism == CERTAIN;
}

/* Before each command */

bool db_reach(struct db *db, struct key key) {
    if (db_owns(db, key.shard)) return true;
    if (db->optimism != CERTAIN && db_try_add_shard(db, key.shard)) return true;
    if (!db_settle(db)) return false;
    db_shard(db, key.shard);
    return true;
}

static bool is_too_large_to_copy(struct db *db, struct key key, enum intent intent) {
    if (intent == INTENT_READ && shards[key.shard].keyspaces.due > table_due_at(db->now_ms))
        return false;
    const struct entry *entry = key_ref_locate(db, key.bytes).entry;
    if (!entry || entry->is_inline) return false;
    bool is_copied = intent == INTENT_WRITE || db_has_expired(db, entry_field_deadline(entry)) ||
                     (intent == INTENT_WRITE_WITH_INVERSES && undo_prefers_copy(entry));
    return is_copied && entry_memory(entry) > COPIED_BYTES && undo_is_needed(db, key);
}

FLATTEN bool db_prepare_undo(struct db *db, struct key key, enum intent intent) {
    if (db->optimism == CERTAIN) return true;
    undo_log_expect_inverses(db, intent == INTENT_WRITE_WITH_INVERSES);
    bool is_costly = undo_log_size(db) > LOGGED_BYTES || is_too_large_to_copy(db, key, intent);
    return LIKELY(!is_costly) || db_settle(db);
}
