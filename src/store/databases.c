#include "store/databases.h"

#include "memory/memory.h"
#include "store/changelog/change_hooks.h"
#include "store/changelog/effects.h"
#include "store/key_ref.h"
#include "store/keyspace/sizes.h"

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

static int highest_db_id(void) {
    int highest = 0;
    for (const struct shard *shard = shards; shard < shards + SHARD_COUNT; shard++) {
        const struct keyspaces *list = &shard->keyspaces;
        if (list->count) highest = MAX(highest, keyspace_db_id(&list->items[list->count - 1]));
    }
    return highest;
}

struct db_survey db_survey(struct db *db) {
    db_lock_all(db);
    size_t count = (size_t)highest_db_id() + 1;
    struct db_survey survey = {memory_alloc_zeroed(count * sizeof *survey.items)};
    for (const struct shard *shard = shards; shard < shards + SHARD_COUNT; shard++)
        EACH_KEYSPACE (keyspace, &shard->keyspaces) {
            struct db_totals *totals = &survey.items[keyspace_db_id(keyspace)];
            totals->db_id = keyspace_db_id(keyspace);
            totals->keys += table_count(keyspace->table);
            totals->deadlines += keyspace->deadline_count;
            totals->timed_hashes += keyspace->timed_hash_count;
            totals->deadline_sum_ms += keyspace->deadline_sum_ms;
        }
    for (size_t i = 0; i < count; i++)
        if (survey.items[i].keys) survey.items[survey.count++] = survey.items[i];
    return survey;
}

int64_t db_mean_ttl_ms(const struct db *db, const struct db_totals *totals) {
    if (totals->deadlines == 0) return 0;
    return MAX((int64_t)(totals->deadline_sum_ms / totals->deadlines) - db->now_ms, 0);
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
    sizes_swap(db_id, other_db_id);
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
