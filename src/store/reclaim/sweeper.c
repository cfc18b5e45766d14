#include "store/reclaim/sweeper.h"

#include "base/clock.h"
#include "store/changelog/effects.h"
#include "store/fields.h"
#include "store/key_ref.h"
#include "store/keyspace/hidden_slots.h"
#include "store/keyspace/local_deadlines.h"
#include "store/keyspace/statistics.h"
#include "store/snapshot/snapshot.h"
#include "text/words.h"

enum {
    VISITS_PER_DEADLINE = 2, /* So that sweeping runs faster than deadlines are set. */
    LEAST_VISITS_IN_A_HASH =
        32,                   /* What one segment of a large hash counts as, if little expires. */
    MOST_CARRIED = 32 * 1024, /* Visits owed by runs that found their shard busy. */
    INSISTENT_TRIES = 50,
};

typedef VECTOR(struct entry *) entry_vector;

static bool are_resting;

void sweepers_allow(bool are_allowed) { are_resting = !are_allowed; }

static void collect(void *entry, void *due) { VECTOR_PUSH((entry_vector *)due, entry); }

static void sweep_one_segment(struct sweeper *sweeper, struct db *db,
                              const struct keyspace *keyspace) {
    entry_vector due = {0};
    sweeper->cursor =
        table_sweep(keyspace->table, sweeper->cursor, table_due_at(db->now_ms), collect, &due);
    db->db_id = sweeper->hashes.db_id = keyspace_db_id(keyspace);
    for (size_t i = 0; i < due.count; i++) {
        struct entry *entry = due.items[i];
        struct slice key = entry_key(entry);
        if (!entry_is_expired(entry, db)) {
            if (db_has_expired(db, entry_field_deadline(entry)))
                VECTOR_PUSH(&sweeper->hashes.keys, words_copy(&key, 1));
            continue;
        }
        struct key_ref ref = key_ref_at(db, key, entry);
        key_ref_expire(&ref);
        store_count(STORE_SWEPT_KEYS, 1);
        db_end_unit(db); /* Each deletion is a unit of its own. */
    }
    sweeper->owed -= (int64_t)(due.count - sweeper->hashes.keys.count);
    VECTOR_FREE(&due);
}

static void sweep_some_fields(struct sweeper *sweeper, struct db *db) {
    struct slice *key = sweeper->hashes.keys.items[sweeper->hashes.keys.count - 1];
    db->db_id = sweeper->hashes.db_id;
    size_t expired = db_sweep_fields(db, *key, &sweeper->hashes.cursor);
    store_count(STORE_SWEPT_FIELDS, (int64_t)expired);
    sweeper->owed -= (int64_t)MAX(expired, sweeper->hashes.cursor ? LEAST_VISITS_IN_A_HASH : 1);
    if (sweeper->hashes.cursor) return;
    memory_free(key);
    if (--sweeper->hashes.keys.count == 0) VECTOR_FREE(&sweeper->hashes.keys);
}

static void forget_hashes(struct sweeper *sweeper) {
    for (size_t i = 0; i < sweeper->hashes.keys.count; i++)
        memory_free(sweeper->hashes.keys.items[i]);
    VECTOR_FREE(&sweeper->hashes.keys);
    sweeper->hashes.cursor = 0;
}

/* Drops empty tables, unless a snapshot may still look at them. */
static void finish_shard(struct keyspaces *list) {
    uint32_t due = TABLE_NEVER;
    for (int i = list->count; i-- > 0 && list->count;) {
        const struct table *table = list->items[i].table;
        if (!table) continue;
        if (table_count(table))
            due = MIN(due, table_earliest_due(table));
        else if (snapshot_is_running())
            due = 0;
        else
            table_destroy(keyspaces_take(list, list->items[i].id).table, NULL);
    }
    list->due = due;
}

/* Takes one step in a locked shard. Returns whether the shard has more. */
static bool sweep_shard(struct sweeper *sweeper, struct db *db, unsigned shard) {
    struct keyspaces *list = &shards[shard].keyspaces;
    ASSERT(db->held_count == 1 && db->policy.expiry == EXPIRY_DELETE);
    if (sweeper->hashes.keys.count) {
        sweep_some_fields(sweeper, db);
        return true;
    }
    uint32_t now = table_due_at(db->now_ms);
    if (list->due > now) return false;
    struct keyspace *keyspace = keyspaces_from(list, sweeper->keyspace_id);
    for (; keyspace; keyspace = keyspaces_next(list, keyspace + 1)) {
        if (table_earliest_due(keyspace->table) > now ||
            slot_is_hidden(keyspace_slot(keyspace, shard)))
            continue;
        if (sweeper->keyspace_id != keyspace->id) sweeper->cursor = 0;
        sweeper->keyspace_id = keyspace->id;
        sweep_one_segment(sweeper, db, keyspace);
        sweeper->keyspace_id += sweeper->cursor == 0;
        return true;
    }
    finish_shard(list);
    return false;
}

/* Each deadline set since the last run adds to the visits that this one owes, so that sweeping
 * keeps up with writes. Those set between two passes add nothing, or a pass would start with a long
 * stall. Keys spread evenly over the sweepers, but one hash may get every new field. */
static void reckon_debt(struct sweeper *sweeper) {
    int64_t deadlines = store_total(STORE_NEW_DEADLINES);
    int64_t fresh = deadlines - sweeper->deadlines_seen;
    int64_t carried = MIN(MAX(sweeper->owed, 0), MOST_CARRIED);
    int64_t sharers = sweeper->hashes.cursor ? 1 : sweeper->stride;
    sweeper->owed = sweeper->is_in_pass ? carried + fresh * VISITS_PER_DEADLINE / sharers : 0;
    sweeper->deadlines_seen = deadlines;
    sweeper->is_in_pass = true;
}

/* A shard that is busy in two runs is skipped until the next pass. But if a hash in it is half
 * swept, its writers may be adding the very fields that we must keep up with, so we try harder. */
static bool try_lock(const struct sweeper *sweeper, struct db *db, unsigned shard) {
    unsigned tries = sweeper->hashes.keys.count && sweeper->owed > 0 ? INSISTENT_TRIES : 1;
    while (tries--)
        if (db_try_lock_shard(db, shard)) return true;
    return false;
}

/* Looking as a reader disturbs no other reader. */
static bool may_have_work(const struct sweeper *sweeper, struct db *db, unsigned shard,
                          int64_t now_ms) {
    bool is_idle = db_try_glance(db, shard, LOCK_SHARED) && !sweeper->hashes.keys.count &&
                   shards[shard].keyspaces.due > table_due_at(now_ms);
    db_release_shards(db);
    return !is_idle;
}

bool sweeper_run(struct sweeper *sweeper, struct db *db, int64_t budget_us) {
    int64_t now_ms = clock_unix_ms(), stop = clock_ticks() + budget_us * clock_ticks_per_us();
    db->policy = (struct db_policy){.expiry = EXPIRY_DELETE};
    reckon_debt(sweeper);
    do {
        unsigned number = sweeper->first_shard + sweeper->shards_done * sweeper->stride;
        if (number >= SHARD_COUNT) {
            sweeper->shards_done = 0;
            sweeper->is_in_pass = false;
            return true;
        }
        bool has_work = may_have_work(sweeper, db, number, now_ms);
        bool has_more = has_work && try_lock(sweeper, db, number);
        sweeper->is_retrying = has_work && !has_more && !sweeper->is_retrying;
        if (!has_more && (sweeper->is_retrying || sweeper->hashes.keys.count)) return false;
        if (has_more) {
            db_set_time(db, now_ms);
            bool must_rest = expiry_is_held() || are_resting;
            if (must_rest) forget_hashes(sweeper);
            has_more = !must_rest && sweep_shard(sweeper, db, number);
            db_unlock(db);
        }
        if (has_more) continue;
        sweeper->shards_done++;
        sweeper->keyspace_id = 0;
        sweeper->cursor = 0;
    } while (sweeper->owed > 0 || clock_ticks() < stop);
    return false;
}

/* A key whose deadline has changed since is the master's again. */
static void expire_local(int db_id, struct slice key, int64_t deadline_ms, void *db) {
    db_select(db, db_id);
    struct key_ref ref = key_ref_locate(db, key);
    if (!ref.entry || entry_deadline(ref.entry) != deadline_ms) return;
    key_ref_expire(&ref);
    db_end_unit(db);
}

bool sweep_local_deadlines(struct db *db) {
    ASSERT(db_uses_token(db));
    int64_t now_ms = clock_unix_ms();
    db_set_time(db, now_ms);
    return !(expiry_holds() & ~(unsigned)HOLD_REPLICA) &&
           local_deadlines_take_due(now_ms, expire_local, db);
}
