#include "store/databases.h"

#include "memory/memory.h"
#include "store/changelog/change_hooks.h"
#include "store/changelog/effects.h"
#include "store/fields.h"
#include "store/key_ref.h"
#include "store/keyspace/census.h"
#include "store/keyspace/hidden_slots.h"
#include "store/keyspace/slot_lottery.h"

enum { RANDOM_TRIES = 100 };

static size_t keys_in(const struct table *table) { return table ? table_count(table) : 0; }

/* The places where a database may have a table are numbered shard by shard. */
static unsigned places_per_shard(void) { return (unsigned)keyspaces_per_database(); }
static unsigned place_of_slot(unsigned slot) {
    return shard_of_slot(slot) * places_per_shard() + slot / SHARD_COUNT;
}

struct places {
    unsigned next, end;
};

static struct places places_for(int only_slot) {
    if (!keys_have_slots || only_slot == NO_SLOT)
        return (struct places){0, SHARD_COUNT * places_per_shard()};
    return (struct places){place_of_slot((unsigned)only_slot),
                           place_of_slot((unsigned)only_slot) + 1};
}

/* Moves past the next place at which the selected database has keys to show. Or gives NULL. */
static const struct table *next_table(struct db *db, struct places *places) {
    unsigned width = places_per_shard();
    int first_id = keyspace_id_of(db->db_id, 0);
    for (unsigned shard = keys_have_slots ? places->next / width : places->next;
         shard * width < places->end && places->next < places->end;
         places->next = ++shard * width) {
        const struct keyspaces *list = &db_shard(db, shard)->keyspaces;
        int end_id = first_id + (int)MIN(width, places->end - shard * width);
        for (int id = first_id + (int)(places->next - shard * width); list->count && id < end_id;
             id++) {
            const struct keyspace *keyspace = keyspaces_find(list, id);
            if (!keyspace || !table_count(keyspace->table) ||
                slot_is_hidden(keyspace_slot(keyspace, shard)))
                continue;
            places->next = shard * width + (unsigned)(id - first_id) + 1;
            return keyspace->table;
        }
    }
    return NULL;
}

static const struct table *table_of_slot(struct db *db, unsigned slot) {
    return next_table(db, (struct places[]){places_for((int)slot)});
}

size_t db_key_count(struct db *db) {
    if (keys_have_slots) {
        for (unsigned shard = 0; shard < SHARD_COUNT; shard++) db_shard(db, shard);
        if (!slots_any_hidden()) return census_key_count(db, db->db_id); /* It is quicker. */
    }
    size_t keys = 0;
    struct places places = places_for(NO_SLOT);
    for (const struct table *table; (table = next_table(db, &places));) keys += table_count(table);
    return keys;
}

size_t db_table_memory(struct db *db, int db_id) {
    size_t bytes = 0;
    for (unsigned shard = 0; shard < SHARD_COUNT; shard++) {
        const struct keyspaces *list = &db_shard(db, shard)->keyspaces;
        EACH_KEYSPACE_OF (keyspace, list, db_id) bytes += table_memory(keyspace->table);
    }
    return bytes;
}

static void put_keyspace(struct keyspaces *list, struct keyspace keyspace, int id) {
    keyspace.id = id;
    if (keyspace.table) keyspaces_add(list, keyspace);
}

void db_swap(struct db *db, int db_id, int other_db_id) {
    struct database_change change = {DATABASES_SWAP, db_id, other_db_id};
    ASSERT(!keys_have_slots);
    int id = keyspace_id_of(db_id, 0), other_id = keyspace_id_of(other_db_id, 0);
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

const struct entry *db_lone_entry(struct db *db) {
    return key_ref_locate(db, db->lone_key.bytes).entry;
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

/* Counting through every slot is slow, so among many keys a slot is drawn. */
static const struct table *drawn_table(struct db *db, struct rng *rng) {
    if (slot_lottery_is_due()) {
        for (unsigned shard = 0; shard < SHARD_COUNT; shard++) slot_lottery_count(shard);
        slot_lottery_remake();
    }
    int slot = slot_lottery_draw(rng);
    return slot == NO_SLOT ? NULL : table_of_slot(db, (unsigned)slot);
}

static struct entry *random_entry(struct db *db) {
    struct rng *rng = rng_of_thread();
    size_t keys = db_key_count(db);
    if (keys == 0) return NULL;
    const struct table *drawn = keys_have_slots && keys > SHARD_COUNT ? drawn_table(db, rng) : NULL;
    if (drawn) return table_random(drawn, rng);
    size_t rank = rng_below(rng, keys);
    struct places places = places_for(NO_SLOT);
    const struct table *table;
    while (rank >= table_count(table = next_table(db, &places))) rank -= table_count(table);
    return table_random(table, rng);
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

/* A cursor is a place's number above a position in its table. It fits a double exactly. */
uint64_t db_scan(struct db *db, uint64_t cursor, int only_slot, entry_visitor *visit,
                 void *context) {
    struct places places = places_for(only_slot);
    places.next = MAX(places.next, (unsigned)(cursor >> 32));
    const struct table *table = next_table(db, &places);
    if (!table) return 0;
    uint64_t place = places.next - 1;
    uint32_t position = table_scan(table, place == cursor >> 32 ? (uint32_t)cursor : 0,
                                   visit_if_live, &(struct live_filter){db, visit, context});
    if (position) return place << 32 | position;
    return next_table(db, &places) ? (uint64_t)(places.next - 1) << 32 : 0;
}

uint32_t db_slot_scan(struct db *db, unsigned slot, uint32_t position, entry_visitor *visit,
                      void *context) {
    return (uint32_t)db_scan(db, (uint64_t)place_of_slot(slot) << 32 | position, (int)slot, visit,
                             context);
}

void db_each(struct db *db, int only_slot, entry_visitor *visit, void *context) {
    struct live_filter filter = {db, visit, context};
    struct places places = places_for(only_slot);
    for (const struct table *table; (table = next_table(db, &places));) {
        struct table_walk walk = {0};
        for (void *entry; (entry = table_next(table, &walk));) visit_if_live(entry, &filter);
    }
}

/* Slots */

size_t db_slot_key_count(struct db *db, int db_id, unsigned slot) {
    ASSERT(keys_have_slots);
    const struct keyspaces *list = &db_shard(db, shard_of_slot(slot))->keyspaces;
    if (db_id != ALL_DATABASES) return keys_in(shard_table_of_slot(db_id, slot));
    size_t keys = 0;
    for (const struct keyspace *next = keyspaces_from(list, 0); next;
         next = keyspaces_from(list, keyspace_id_of(keyspace_db_id(next) + 1, 0)))
        keys += keys_in(shard_table_of_slot(keyspace_db_id(next), slot));
    return keys;
}

size_t db_slot_each(struct db *db, unsigned slot, size_t most, entry_visitor *visit,
                    void *context) {
    const struct table *table = table_of_slot(db, slot);
    struct table_walk walk = {0};
    size_t count = 0;
    for (const struct entry *entry; table && count < most && (entry = table_next(table, &walk));
         count++)
        visit(entry, context);
    return count;
}

size_t db_slot_memory(struct db *db, unsigned slot, size_t samples) {
    size_t bytes = 0;
    const struct keyspaces *list = &db_shard(db, shard_of_slot(slot))->keyspaces;
    EACH_KEYSPACE (keyspace, list) {
        if (keyspace_slot(keyspace, shard_of_slot(slot)) != slot) continue;
        size_t keys = table_count(keyspace->table), measured = MIN(keys, samples), sum = 0;
        struct table_walk walk = {0};
        for (size_t i = 0; i < measured; i++)
            sum += entry_memory(table_next(keyspace->table, &walk));
        bytes += measured ? (size_t)((double)sum / (double)measured * (double)keys) : 0;
    }
    return bytes;
}
