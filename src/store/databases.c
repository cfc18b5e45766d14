#include "store/databases.h"

#include "memory/memory.h"
#include "store/changelog/change_hooks.h"
#include "store/changelog/effects.h"
#include "store/fields.h"
#include "store/key_ref.h"
#include "store/keyspace/census.h"

enum { RANDOM_TRIES = 100 };

static size_t key_count(const struct table *table) { return table ? table_count(table) : 0; }

static struct table *table_of(struct db *db, unsigned shard, int db_id) {
    const struct keyspace *keyspace =
        keyspaces_find(&db_shard(db, shard)->keyspaces, keyspace_id_of_database(db_id));
    return keyspace ? keyspace->table : NULL;
}

static struct table *table_in(struct db *db, unsigned shard) {
    return table_of(db, shard, db->db_id);
}

size_t db_key_count(struct db *db) {
    size_t keys = 0;
    for (unsigned shard = 0; shard < SHARD_COUNT; shard++) keys += key_count(table_in(db, shard));
    return keys;
}

size_t db_table_memory(struct db *db, int db_id) {
    size_t bytes = 0;
    for (unsigned number = 0; number < SHARD_COUNT; number++) {
        const struct table *table = table_of(db, number, db_id);
        bytes += table ? table_memory(table) : 0;
    }
    return bytes;
}

static void put_keyspace(struct keyspaces *list, struct keyspace keyspace, int id) {
    keyspace.id = id;
    if (keyspace.table) keyspaces_add(list, keyspace);
}

void db_swap(struct db *db, int db_id, int other_db_id) {
    struct database_change change = {DATABASES_SWAP, db_id, other_db_id};
    int id = keyspace_id_of_database(db_id), other_id = keyspace_id_of_database(other_db_id);
    db_lock_all(db);
    change_hooks_before_databases(db, change);
    for (struct shard *shard = shards; shard < shards + SHARD_COUNT; shard++) {
        struct keyspace first = keyspaces_take(&shard->keyspaces, id);
        put_keyspace(&shard->keyspaces, keyspaces_take(&shard->keyspaces, other_id), id);
        put_keyspace(&shard->keyspaces, first, other_id);
    }
    census_swap(db, db_id, other_db_id);
    db_count_changes(db, 1);
    change_hooks_after_databases(db, change);
}

/* Walking */

const struct entry *db_stored_entry(struct db *db, int db_id, struct slice key) {
    return shard_entry_for(db_id, key_ref_at(db, key, NULL).key);
}

bool db_has_live_key(struct db *db, int db_id, struct slice key) {
    const struct entry *entry = db_stored_entry(db, db_id, key);
    return entry && !entry_is_expired(entry, db);
}

bool db_read_may_expire(struct db *db, struct key key) {
    ASSERT_HOLDS(db, key.shard);
    if (LIKELY(shards[key.shard].keyspaces.due > table_due_at(db->now_ms))) return false;
    const struct entry *entry = key_ref_locate(db, key.bytes).entry;
    if (!entry || db->policy.expiry != EXPIRY_DELETE) return false;
    return entry_is_expired(entry, db) || db_has_expired(db, entry_field_deadline(entry));
}

static struct entry *random_entry(struct db *db) {
    size_t keys = db_key_count(db);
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
            key_ref_expire((struct key_ref[]){key_ref_at(db, entry_key(entry), entry)});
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
