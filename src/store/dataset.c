#include "store/dataset.h"

#include "base/clock.h"
#include "base/memory.h"
#include "store/databases.h"
#include "store/preserve.h"
#include "store/record.h"
#include "store/sizes.h"

/* Entries wait this many additions between the prefetch of their bucket and their insertion. */
enum { DELAY = 16 };

struct arrival {
    struct entry *entry;
    uint64_t hash;
    int index;
};

struct dataset {
    struct shard shards[SHARD_COUNT]; /* Only their keyspaces are used. */
    struct arrival arrivals[DELAY];
    unsigned next_arrival;
    int64_t now_ms;
    bool epoch;
    struct entry *duplicate;
    sizes_ledger sizes;
};

struct dataset *dataset_create(void) {
    struct dataset *dataset = memory_alloc_lines(sizeof *dataset);
    dataset->now_ms = clock_unix_ms();
    dataset->epoch = current_epoch;
    return dataset;
}

static struct keyspace *keyspace_for(struct dataset *dataset, const struct arrival *arrival) {
    return shard_keyspace(&dataset->shards[shard_of_hash(arrival->hash)], arrival->index);
}

static void settle(struct dataset *dataset, struct arrival *arrival) {
    struct entry *entry = arrival->entry;
    if (!entry) return;
    arrival->entry = NULL;
    struct keyspace *keyspace = keyspace_for(dataset, arrival);
    if (!keyspace->table || !table_get(keyspace->table, entry_key(entry), arrival->hash))
        keyspace_add(keyspace, entry, arrival->hash);
    else if (dataset->duplicate)
        entry_free(entry);
    else
        dataset->duplicate = entry;
}

void dataset_add(struct dataset *dataset, int index, const struct rdb_key *record) {
    struct entry *entry = record_to_entry(record, dataset->now_ms);
    entry->epoch = dataset->epoch;
    sizes_count_aside(&dataset->sizes, index, entry);
    struct arrival *arrival = &dataset->arrivals[dataset->next_arrival++ % DELAY];
    settle(dataset, arrival);
    *arrival = (struct arrival){entry, hash_of(record->key), index};
    const struct table *table = keyspace_for(dataset, arrival)->table;
    if (table) table_prefetch_bucket(table, arrival->hash);
}

struct slice dataset_seal(struct dataset *dataset) {
    for (unsigned i = 0; i < DELAY; i++) settle(dataset, &dataset->arrivals[i]);
    return dataset->duplicate ? entry_key(dataset->duplicate) : (struct slice){0};
}

void dataset_destroy(struct dataset *dataset) {
    dataset_seal(dataset);
    for (struct shard *shard = dataset->shards; shard < dataset->shards + SHARD_COUNT; shard++) {
        for (int index = 0; index < shard->keyspace_count; index++)
            table_destroy(shard->keyspaces[index].table, entry_free);
        memory_free(shard->keyspaces);
    }
    if (dataset->duplicate) entry_free(dataset->duplicate);
    sizes_discard(&dataset->sizes);
    memory_free(dataset);
}

/* A snapshot was cut while the dataset was being built, and these entries are no part of it. */
static void restamp(const struct table *table) {
    struct table_walk walk = {0};
    for (struct entry *entry; table && (entry = table_next(table, &walk));)
        entry->epoch = current_epoch;
}

void dataset_install(struct db *db, struct dataset *dataset) {
    db_drop_keys(db, ALL_DATABASES);
    sizes_adopt(&dataset->sizes);
    for (unsigned number = 0; number < SHARD_COUNT; number++) {
        struct shard *from = &dataset->shards[number], *to = &shards[number];
        memory_free(to->keyspaces);
        to->keyspaces = from->keyspaces;
        to->keyspace_count = from->keyspace_count;
        for (int index = 0; dataset->epoch != current_epoch && index < to->keyspace_count; index++)
            restamp(to->keyspaces[index].table);
    }
    memory_free(dataset);
}
