#include "store/dataset.h"

#include "base/cache.h"
#include "base/clock.h"
#include "base/memory.h"
#include "base/vector.h"
#include "store/databases.h"
#include "store/preserve.h"
#include "store/record.h"
#include "store/sizes.h"
#include "store/slot.h"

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

struct dataset {
    struct shard shards[SHARD_COUNT];       /* Only their keyspaces are used. */
    VECTOR(struct pile) piles[SHARD_COUNT]; /* By shard, and then by database. */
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

void dataset_add(struct dataset *dataset, int index, const struct rdb_key *record) {
    struct entry *entry = record_to_entry(record, dataset->now_ms);
    entry->epoch = dataset->epoch;
    sizes_count_aside(&dataset->sizes, index, entry);
    unsigned shard = shard_of_hash(hash_of(record->key));
    while (dataset->piles[shard].count <= (size_t)index)
        VECTOR_PUSH(&dataset->piles[shard], (struct pile){0});
    pile_add(&dataset->piles[shard].items[index], entry);
}

static void settle(struct dataset *dataset, struct keyspace *keyspace, struct entry *entry) {
    uint64_t hash = hash_of(entry_key(entry));
    if (!table_get(keyspace->table, entry_key(entry), hash))
        keyspace_add(keyspace, entry, hash);
    else if (dataset->duplicate)
        entry_free(entry);
    else
        dataset->duplicate = entry;
}

static void build(struct dataset *dataset, struct keyspace *keyspace, struct pile pile) {
    if (pile.top) keyspace->table = table_create_for(&entry_traits, pile.count);
    for (struct layer *layer; (layer = pile.top); memory_free(layer)) {
        pile.top = layer->below;
        for (size_t i = 0; i < layer->count; i++) {
            if (i + AHEAD < layer->count) cache_fetch(layer->entries[i + AHEAD]);
            settle(dataset, keyspace, layer->entries[i]);
        }
    }
}

struct slice dataset_seal(struct dataset *dataset) {
    for (unsigned shard = 0; shard < SHARD_COUNT; shard++) {
        for (size_t index = 0; index < dataset->piles[shard].count; index++)
            build(dataset, shard_keyspace(&dataset->shards[shard], (int)index),
                  dataset->piles[shard].items[index]);
        VECTOR_FREE(&dataset->piles[shard]);
    }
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
