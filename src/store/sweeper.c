#include "store/sweeper.h"

#include "base/clock.h"
#include "base/words.h"
#include "store/effects.h"
#include "store/fields.h"
#include "store/slot.h"

typedef VECTOR(struct entry *) entry_vector;

static void collect(void *entry, void *due) { VECTOR_PUSH((entry_vector *)due, entry); }

static void sweep_one_segment(struct sweeper *sweeper, struct db *db, struct table *table) {
    entry_vector due = {0};
    sweeper->cursor = table_sweep(table, sweeper->cursor, table_due_at(db->now_ms), collect, &due);
    db->index = sweeper->hashes.index = sweeper->index;
    for (size_t i = 0; i < due.count; i++) {
        struct entry *entry = due.items[i];
        struct slice key = entry_key(entry);
        if (!entry_is_expired(entry, db)) {
            if (db_has_expired(db, entry_field_deadline(entry)))
                VECTOR_PUSH(&sweeper->hashes.keys, words_copy(&key, 1));
            continue;
        }
        struct slot slot = slot_at(db, key, entry);
        slot_expire(&slot);
        db_end_unit(db); /* Each deletion is a unit of its own. */
    }
    VECTOR_FREE(&due);
}

static void sweep_some_fields(struct sweeper *sweeper, struct db *db) {
    struct slice *key = sweeper->hashes.keys.items[sweeper->hashes.keys.count - 1];
    db->index = sweeper->hashes.index;
    sweeper->hashes.cursor = db_sweep_fields(db, *key, sweeper->hashes.cursor);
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

/* Takes one step in a locked shard. Returns whether the shard has more. */
static bool sweep_shard(struct sweeper *sweeper, struct db *db, const struct shard *shard) {
    if (sweeper->hashes.keys.count) {
        sweep_some_fields(sweeper, db);
        return true;
    }
    for (; sweeper->index < shard->keyspace_count; sweeper->index++, sweeper->cursor = 0) {
        struct table *table = shard_table(shard, sweeper->index);
        if (!table || table_earliest_due(table) > table_due_at(db->now_ms)) continue;
        sweep_one_segment(sweeper, db, table);
        sweeper->index += sweeper->cursor == 0;
        return true;
    }
    return false;
}

bool sweeper_run(struct sweeper *sweeper, struct db *db, int64_t budget_us) {
    int64_t now_ms = clock_unix_ms(), stop = clock_ticks() + budget_us * clock_ticks_per_us();
    db->policy = (struct db_policy){.expiry = EXPIRY_DELETE};
    do {
        unsigned number = sweeper->first_shard + sweeper->shards_done * sweeper->stride;
        if (number >= SHARD_COUNT) {
            sweeper->shards_done = 0;
            return true;
        }
        bool has_more = db_try_lock_shard(db, number); /* A busy one waits for the next pass. */
        if (!has_more && sweeper->hashes.keys.count) return false; /* Unless it is half done. */
        if (has_more) {
            db_set_time(db, now_ms);
            if (expiry_is_held()) forget_hashes(sweeper);
            has_more = !expiry_is_held() && sweep_shard(sweeper, db, &shards[number]);
            db_unlock(db);
        }
        if (has_more) continue;
        sweeper->shards_done++;
        sweeper->index = 0;
        sweeper->cursor = 0;
    } while (clock_ticks() < stop);
    return false;
}
