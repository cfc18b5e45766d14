#include "store/flush.h"

#include "memory/vector.h"
#include "store/changelog/events.h"
#include "store/databases.h"
#include "store/entries/reaper.h"
#include "store/entries/sizes.h"
#include "store/keyspace/statistics.h"
#include "store/snapshot/preserve.h"

enum { FEW_BLOCKS = 16 * 1024 };

struct dropped_table {
    struct table *table;
    struct snapshot_debt debt;
};

struct debris {
    VECTOR(struct dropped_table) tables;
    size_t keys;
    bool is_owed; /* To a snapshot. */
};

static void add_debris(struct debris *debris, struct keyspace keyspace) {
    debris->keys += table_count(keyspace.table);
    struct snapshot_debt debt = preserve_withdraw(&keyspace);
    debris->is_owed |= debt.is_owed;
    VECTOR_PUSH(&debris->tables, (struct dropped_table){keyspace.table, debt});
}

static void free_debris(void *thing) {
    struct debris *debris = thing;
    for (size_t i = 0; i < debris->tables.count; i++) {
        struct dropped_table dropped = debris->tables.items[i];
        preserve_settle(dropped.debt, dropped.table);
        table_destroy(dropped.table, entry_free);
    }
    VECTOR_FREE(&debris->tables);
    memory_free(debris);
}

static bool is_quick_to_free(const struct debris *debris) {
    enum { SAVED_BYTES_PER_BLOCK = 64 }; /* Saving this many costs about as much as one free. */
    size_t blocks = debris->keys;
    for (size_t i = 0; i < debris->tables.count && blocks <= FEW_BLOCKS; i++) {
        struct dropped_table dropped = debris->tables.items[i];
        struct table_walk walk = {0};
        for (const struct entry *entry; (entry = table_next(dropped.table, &walk));) {
            blocks += entry_blocks(entry) - 1;
            if (dropped.debt.is_owed) blocks += entry_memory(entry) / SAVED_BYTES_PER_BLOCK;
        }
    }
    return blocks <= FEW_BLOCKS;
}

static struct debris *take_keys(struct db *db, int db_id) {
    db_lock_all(db);
    if (db_observer.flushing) db_observer.flushing(db, db_id);
    struct debris *debris = NEW(struct debris, .keys = 0);
    for (struct shard *shard = shards; shard < shards + SHARD_COUNT; shard++) {
        struct keyspaces *list = &shard->keyspaces;
        if (db_id == ALL_DATABASES) {
            EACH_KEYSPACE (keyspace, list) add_debris(debris, *keyspace);
            keyspaces_free(list);
        } else {
            struct keyspace taken = keyspaces_take(list, db_id);
            if (taken.table) add_debris(debris, taken);
        }
    }
    sizes_flush(db_id);
    return debris;
}

static bool dispose_of(struct debris *debris, enum freeing freeing) {
    bool is_now = (freeing == FREE_NOW && !debris->is_owed) || is_quick_to_free(debris);
    if (is_now)
        free_debris(debris);
    else
        reaper_defer(free_debris, debris, debris->keys);
    return is_now;
}

bool db_flush(struct db *db, int db_id, enum freeing freeing) {
    struct debris *debris = take_keys(db, db_id);
    db_count_changes(db, debris->keys);
    counter_add(&store_statistics.full_flushes, db_id == ALL_DATABASES);
    return dispose_of(debris, freeing);
}

void db_drop_all_keys(struct db *db) { dispose_of(take_keys(db, ALL_DATABASES), FREE_SOON); }
