#include "store/databases.h"

#include "base/vector.h"
#include "store/effects.h"
#include "store/events.h"
#include "store/preserve.h"
#include "store/reaper.h"
#include "store/sizes.h"
#include "store/slot.h"
#include "store/statistics.h"

enum { RANDOM_TRIES = 100, FEW_BLOCKS = 16 * 1024 };

_Atomic int64_t database_count = 16;

static size_t key_count(const struct table *table) { return table ? table_count(table) : 0; }

static struct table *table_in(struct db *db, unsigned shard) {
    return shard_table(db_shard(db, shard), db->index);
}

struct db_totals db_totals(struct db *db, int index) {
    struct db_totals totals = {0};
    __int128 deadline_sum_ms = 0;
    for (unsigned number = 0; number < SHARD_COUNT; number++) {
        const struct shard *shard = db_shard(db, number);
        if (index >= shard->keyspace_count) continue;
        totals.keys += key_count(shard->keyspaces[index].table);
        totals.deadlines += shard->keyspaces[index].deadline_count;
        totals.timed_hashes += shard->keyspaces[index].timed_hash_count;
        deadline_sum_ms += shard->keyspaces[index].deadline_sum_ms;
    }
    if (totals.deadlines)
        totals.mean_ttl_ms = MAX((int64_t)(deadline_sum_ms / totals.deadlines) - db->now_ms, 0);
    return totals;
}

size_t db_table_memory(struct db *db, int index) {
    size_t bytes = 0;
    for (unsigned number = 0; number < SHARD_COUNT; number++) {
        const struct table *table = shard_table(db_shard(db, number), index);
        bytes += table ? table_memory(table) : 0;
    }
    return bytes;
}

int db_indexes_in_use(struct db *db) {
    db_lock_all(db);
    int count = 0;
    for (unsigned number = 0; number < SHARD_COUNT; number++)
        count = MAX(count, shards[number].keyspace_count);
    return count;
}

/* Flushing */

struct debris {
    VECTOR(struct table *) tables;
    size_t keys;
};

static void free_debris(void *thing) {
    struct debris *debris = thing;
    for (size_t i = 0; i < debris->tables.count; i++)
        table_destroy(debris->tables.items[i], entry_free);
    VECTOR_FREE(&debris->tables);
    memory_free(debris);
}

static bool is_quick_to_free(const struct debris *debris) {
    size_t blocks = debris->keys;
    for (size_t i = 0; i < debris->tables.count && blocks <= FEW_BLOCKS; i++) {
        struct table_walk walk = {0};
        for (const struct entry *entry; (entry = table_next(debris->tables.items[i], &walk));)
            blocks += entry_blocks(entry) - 1;
    }
    return blocks <= FEW_BLOCKS;
}

size_t db_drop_keys(struct db *db, int index) {
    db_lock_all(db);
    if (db_observer.flushing) db_observer.flushing(db, index);
    struct debris *debris = NEW(struct debris, .keys = 0);
    for (struct shard *shard = shards; shard < shards + SHARD_COUNT; shard++)
        for (int i = 0; i < shard->keyspace_count; i++) {
            struct table *table = shard->keyspaces[i].table;
            if (!table || (index != ALL_DATABASES && i != index)) continue;
            debris->keys += table_count(table);
            VECTOR_PUSH(&debris->tables, table);
            shard->keyspaces[i] = (struct keyspace){0};
        }
    sizes_flush(index);
    size_t keys = debris->keys;
    if (preserve_adopt_tables(free_debris, debris, keys)) return keys;
    if (is_quick_to_free(debris))
        free_debris(debris);
    else
        reaper_defer(free_debris, debris, keys);
    return keys;
}

void db_flush(struct db *db, int index) {
    db_count_changes(db, db_drop_keys(db, index));
    counter_add(&store_statistics.full_flushes, index == ALL_DATABASES);
}

void db_swap(struct db *db, int index, int other_index) {
    db_lock_all(db);
    if (db_observer.swapping) db_observer.swapping(db, index, other_index);
    for (struct shard *shard = shards; shard < shards + SHARD_COUNT; shard++) {
        if (!shard_table(shard, index) && !shard_table(shard, other_index)) continue;
        shard_keyspace(shard, MAX(index, other_index));
        struct keyspace first = shard->keyspaces[index];
        shard->keyspaces[index] = shard->keyspaces[other_index];
        shard->keyspaces[other_index] = first;
    }
    sizes_swap(index, other_index);
    db_count_changes(db, 1);
}

/* Walking */

bool db_has_live_key(struct db *db, int index, struct slice key) {
    uint64_t hash = hash_of(key);
    const struct table *table = shard_table(db_shard(db, shard_of_hash(hash)), index);
    const struct entry *entry = table ? table_get(table, key, hash) : NULL;
    return entry && !entry_is_expired(entry, db);
}

static struct entry *random_entry(struct db *db) {
    size_t keys = db_totals(db, db->index).keys;
    if (keys == 0) return NULL;
    size_t rank = rng_below(rng_of_thread(), keys);
    unsigned shard = 0;
    while (rank >= key_count(table_in(db, shard))) rank -= key_count(table_in(db, shard++));
    return table_random(table_in(db, shard), rng_of_thread());
}

const struct entry *db_random(struct db *db) {
    for (unsigned tries = 0;; tries++) {
        struct entry *entry = random_entry(db);
        if (!entry || !entry_is_expired(entry, db)) return entry;
        if (db->policy.expiry == EXPIRY_DELETE)
            slot_expire((struct slot[]){slot_at(db, entry_key(entry), entry)});
        else if (tries == RANDOM_TRIES)
            return entry; /* They may all be expired, and are not ours to delete. */
    }
}

struct live_filter {
    const struct db *db;
    entry_visitor *visit;
    void *context;
};

static void visit_if_live(void *entry, void *context) {
    const struct live_filter *filter = context;
    if (!entry_is_expired(entry, filter->db)) filter->visit(entry, filter->context);
}

/* A cursor is a shard's number above a position in its table. It fits a double exactly. */
uint64_t db_scan(struct db *db, uint64_t cursor, entry_visitor *visit, void *context) {
    uint64_t shard = cursor >> 32;
    uint32_t position = (uint32_t)cursor;
    if (shard >= SHARD_COUNT) return 0;
    const struct table *table = table_in(db, shard);
    struct live_filter filter = {db, visit, context};
    position = table ? table_scan(table, position, visit_if_live, &filter) : 0;
    if (position) return shard << 32 | position;
    while (++shard < SHARD_COUNT)
        if (key_count(table_in(db, shard))) return shard << 32;
    return 0;
}

void db_each(struct db *db, entry_visitor *visit, void *context) {
    struct live_filter filter = {db, visit, context};
    for (unsigned shard = 0; shard < SHARD_COUNT; shard++) {
        const struct table *table = table_in(db, shard);
        struct table_walk walk = {0};
        for (void *entry; table && (entry = table_next(table, &walk));)
            visit_if_live(entry, &filter);
    }
}
