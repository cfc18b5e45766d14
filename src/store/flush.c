#include "store/flush.h"

#include "memory/vector.h"
#include "store/changelog/change_hooks.h"
#include "store/changelog/effects.h"
#include "store/databases.h"
#include "store/entries/reaper.h"
#include "store/key_ref.h"
#include "store/keyspace/census.h"
#include "store/keyspace/local_deadlines.h"
#include "store/keyspace/statistics.h"
#include "store/keyspace/tag_index.h"
#include "store/snapshot/preserve.h"

enum { FEW_BLOCKS = 16 * 1024 };

struct dropped_table {
    struct table *table;
    struct snapshot_debt debt;
    struct tag_index *tags;
};

/* The tables of one flush. */
struct dropped_keys {
    VECTOR(struct dropped_table) tables;
    size_t count;
    bool is_owed;                    /* To a snapshot. */
    struct census_debt *census_debt; /* Of a trim. */
};

static void drop_table(struct dropped_keys *keys, struct keyspace keyspace) {
    if (!keyspace.table) return;
    keys->count += table_count(keyspace.table);
    struct snapshot_debt debt = preserve_withdraw(&keyspace);
    keys->is_owed |= debt.is_owed;
    VECTOR_PUSH(&keys->tables, (struct dropped_table){keyspace.table, debt, keyspace.tags});
}

static void free_dropped(void *thing) {
    struct dropped_keys *keys = thing;
    for (size_t i = 0; i < keys->tables.count; i++) {
        struct dropped_table dropped = keys->tables.items[i];
        preserve_settle(dropped.debt, dropped.table);
        struct table_walk walk = {0};
        for (const struct entry *entry;
             keys->census_debt && (entry = table_next(dropped.table, &walk));)
            census_count_aside(&keys->census_debt->census, entry);
        table_destroy(dropped.table, entry_free);
        tag_index_free(dropped.tags);
    }
    if (keys->census_debt) census_settle(keys->census_debt);
    VECTOR_FREE(&keys->tables);
    memory_free(keys);
}

static bool is_quick_to_free(const struct dropped_keys *keys) {
    enum { SAVED_BYTES_PER_BLOCK = 64 }; /* Saving this many costs about as much as one free. */
    size_t blocks = keys->count;
    for (size_t i = 0; i < keys->tables.count && blocks <= FEW_BLOCKS; i++) {
        struct dropped_table dropped = keys->tables.items[i];
        struct table_walk walk = {0};
        for (const struct entry *entry; (entry = table_next(dropped.table, &walk));) {
            blocks += entry_blocks(entry) - 1;
            if (dropped.debt.is_owed) blocks += entry_memory(entry) / SAVED_BYTES_PER_BLOCK;
        }
    }
    return blocks <= FEW_BLOCKS;
}

static struct dropped_keys *take_keys(struct db *db, int db_id) {
    ASSERT(db_holds_all(db));
    struct dropped_keys *keys = NEW(struct dropped_keys, .count = 0);
    for (struct shard *shard = shards; shard < shards + SHARD_COUNT; shard++) {
        struct keyspaces *list = &shard->keyspaces;
        if (db_id == ALL_DATABASES) {
            EACH_KEYSPACE (keyspace, list) drop_table(keys, *keyspace);
            keyspaces_free(list);
        } else {
            for (int id = keyspace_id_of(db_id, 0); id < keyspace_id_of(db_id + 1, 0); id++)
                drop_table(keys, keyspaces_take(list, id));
        }
    }
    census_flush(db, db_id);
    if (db_id == ALL_DATABASES) local_deadlines_forget_all();
    return keys;
}

static bool dispose_of(struct dropped_keys *keys, enum freeing freeing) {
    bool is_now = (freeing == FREE_NOW && !keys->is_owed) || is_quick_to_free(keys);
    if (is_now)
        free_dropped(keys);
    else
        reaper_defer(free_dropped, keys, keys->count);
    return is_now;
}

bool db_flush(struct db *db, int db_id, enum freeing freeing) {
    struct database_change change = {DATABASES_FLUSH, db_id, db_id};
    db_lock_all(db);
    change_hooks_before_databases(db, change);
    struct dropped_keys *keys = take_keys(db, db_id);
    change_hooks_after_databases(db, change);
    db_count_changes(db, keys->count);
    store_count(STORE_FULL_FLUSHES, db_id == ALL_DATABASES);
    return dispose_of(keys, freeing);
}

void db_drop_all_keys(struct db *db) { dispose_of(take_keys(db, ALL_DATABASES), FREE_SOON); }

static size_t trim_database(struct db *db, int db_id, const struct slot_set *slots) {
    struct dropped_keys *keys = NEW(struct dropped_keys, .census_debt = census_open_debt(db_id));
    size_t deadlines = 0;
    EACH_SLOT_IN (slot, slots) {
        struct keyspace taken =
            keyspaces_take(&shards[shard_of_slot(slot)].keyspaces, keyspace_id_of(db_id, slot));
        deadlines += taken.deadline_count;
        drop_table(keys, taken);
    }
    size_t count = keys->count;
    census_owe(db, keys->census_debt, count, deadlines);
    dispose_of(keys, FREE_SOON);
    return count;
}

size_t db_trim_slots(struct db *db, const struct slot_set *slots) {
    ASSERT(keys_have_slots);
    db_lock_all(db);
    bool has_keys = false;
    EACH_SLOT_IN (slot, slots) has_keys = has_keys || db_slot_key_count(db, ALL_DATABASES, slot);
    if (!has_keys) return 0;
    struct database_change change = {DATABASES_TRIM, ALL_DATABASES, ALL_DATABASES, slots};
    change_hooks_before_databases(db, change);
    census_vector databases = census_take(db);
    size_t keys = 0;
    for (size_t i = 0; i < databases.count; i++)
        keys += trim_database(db, databases.items[i].db_id, slots);
    VECTOR_FREE(&databases);
    change_hooks_after_databases(db, change);
    db_count_changes(db, keys);
    return keys;
}
