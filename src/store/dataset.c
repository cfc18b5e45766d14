#include "store/dataset.h"

#include "base/cache.h"
#include "base/clock.h"
#include "memory/memory.h"
#include "memory/vector.h"
#include "store/changelog/change_hooks.h"
#include "store/entries/record.h"
#include "store/flush.h"
#include "store/key_ref.h"
#include "store/keyspace/census.h"
#include "store/keyspace/tag_index.h"
#include "store/snapshot/preserve.h"

enum {
    AHEAD = 16, /* How many entries are fetched before their turn. */
    FIRST_LAYER_BYTES = 32,
    MAX_LAYER_BYTES = 4096,
};

/* A growing table rehashes each entry two or three times. So entries are only piled up as they
 * arrive, and each table is built once, at its final size, while it fits the cache. A pile is
 * made of small blocks, whose memory the next table takes over. */
struct layer {
    struct layer *below;
    uint32_t count, bytes;
    struct entry *entries[];
};

struct pile {
    struct layer *top;
    size_t count;
};

struct database {
    struct census census;
    struct pile piles[]; /* For each shard, or in cluster mode each slot. */
};

static unsigned pile_count(void) { return keys_have_slots ? SLOT_COUNT : SHARD_COUNT; }

struct dataset {
    struct keyspaces keyspaces[SHARD_COUNT];
    VECTOR(struct database *) databases; /* By number, until sealed. NULL for one without keys. */
    int64_t now_ms;
    struct slot_set epochs;
    struct entry *duplicate;
    census_vector censuses; /* Once sealed. */
};

struct dataset *dataset_create(void) {
    struct dataset *dataset = memory_alloc_lines(sizeof *dataset);
    dataset->now_ms = clock_unix_ms();
    for (unsigned slot = 0; slot < SLOT_COUNT; slot++)
        if (snapshot_epoch(slot)) slot_set_add(&dataset->epochs, slot);
    return dataset;
}

static void pile_add(struct pile *pile, struct entry *entry) {
    struct layer *top = pile->top;
    if (!top || sizeof *top + top->count * sizeof(void *) == top->bytes) {
        uint32_t bytes = top ? MIN(top->bytes * 2, MAX_LAYER_BYTES) : FIRST_LAYER_BYTES;
        pile->top = memory_alloc(bytes);
        *pile->top = (struct layer){.below = top, .bytes = bytes};
    }
    pile->top->entries[pile->top->count++] = entry;
    pile->count++;
}

void dataset_add(struct dataset *dataset, int db_id, const struct rdb_key *record) {
    ASSERT(db_id >= 0 && db_id < database_count());
    struct entry *entry = record_to_entry(record, dataset->now_ms);
    struct key key = key_make(record->key);
    entry->epoch = slot_set_has(&dataset->epochs, key.slot);
    entry_note_fields(entry);
    while (dataset->databases.count <= (size_t)db_id) VECTOR_PUSH(&dataset->databases, NULL);
    struct database **database = &dataset->databases.items[db_id];
    if (!*database) {
        *database = memory_alloc_zeroed(sizeof **database + pile_count() * sizeof(struct pile));
        (*database)->census.db_id = db_id;
    }
    census_count_aside(&(*database)->census, entry);
    pile_add(&(*database)->piles[keys_have_slots ? key.slot : key.shard], entry);
}

static void settle(struct dataset *dataset, struct keyspace *keyspace, struct entry *entry) {
    uint64_t hash = hash_of(entry_key(entry));
    if (!table_get(keyspace->table, entry_key(entry), hash)) {
        table_add(keyspace->table, entry, hash);
        keyspace->deadline_count += entry->has_deadline;
        if (UNLIKELY(entry_may_have_tags(entry))) tag_index_add(&keyspace->tags, entry);
    } else if (dataset->duplicate) {
        entry_free(entry);
    } else {
        dataset->duplicate = entry;
    }
}

static void build(struct dataset *dataset, unsigned number, int db_id, struct pile pile) {
    struct keyspace empty = {table_create_for(&entry_traits, pile.count),
                             keyspace_id_of(db_id, number)};
    struct keyspace *keyspace = keyspaces_add(&dataset->keyspaces[number % SHARD_COUNT], empty);
    for (struct layer *layer; (layer = pile.top); memory_free(layer)) {
        pile.top = layer->below;
        for (size_t i = 0; i < layer->count; i++) {
            if (i + AHEAD < layer->count) cache_fetch(layer->entries[i + AHEAD]);
            settle(dataset, keyspace, layer->entries[i]);
        }
    }
}

struct slice dataset_seal(struct dataset *dataset) {
    for (size_t db_id = 0; db_id < dataset->databases.count; db_id++) {
        struct database *database = dataset->databases.items[db_id];
        if (!database) continue;
        for (unsigned number = 0; number < pile_count(); number++)
            if (database->piles[number].count)
                build(dataset, number, (int)db_id, database->piles[number]);
        VECTOR_PUSH(&dataset->censuses, database->census);
        memory_free(database);
    }
    VECTOR_FREE(&dataset->databases);
    return dataset->duplicate ? entry_key(dataset->duplicate) : (struct slice){0};
}

void dataset_destroy(struct dataset *dataset) {
    dataset_seal(dataset);
    for (unsigned shard = 0; shard < SHARD_COUNT; shard++) {
        EACH_KEYSPACE (keyspace, &dataset->keyspaces[shard]) {
            table_destroy(keyspace->table, entry_free);
            tag_index_free(keyspace->tags);
        }
        keyspaces_free(&dataset->keyspaces[shard]);
    }
    if (dataset->duplicate) entry_free(dataset->duplicate);
    VECTOR_FREE(&dataset->censuses);
    memory_free(dataset);
}

/* If a snapshot was cut while the dataset was being built, these entries are no part of it. */
static void restamp(const struct dataset *dataset, const struct table *table, unsigned slot) {
    bool epoch = snapshot_epoch(slot);
    if (epoch == slot_set_has(&dataset->epochs, slot)) return;
    struct table_walk walk = {0};
    for (struct entry *entry; (entry = table_next(table, &walk));) entry->epoch = epoch;
}

void dataset_install(struct db *db, struct dataset *dataset) {
    struct database_change change = {DATABASES_LOAD, ALL_DATABASES, ALL_DATABASES};
    ASSERT(!dataset->databases.count && !dataset->duplicate);
    db_lock_all(db);
    change_hooks_before_databases(db, change);
    db_drop_all_keys(db);
    for (size_t i = 0; i < dataset->censuses.count; i++)
        census_adopt(db, &dataset->censuses.items[i]);
    VECTOR_FREE(&dataset->censuses);
    for (unsigned number = 0; number < SHARD_COUNT; number++) {
        shards[number].keyspaces = dataset->keyspaces[number];
        EACH_KEYSPACE (keyspace, &shards[number].keyspaces)
            restamp(dataset, keyspace->table, keyspace_slot(keyspace, number));
    }
    change_hooks_after_databases(db, change);
    memory_free(dataset);
}
