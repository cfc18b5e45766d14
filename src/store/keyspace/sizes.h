/* sizes.h: how many keys of each type, in each database, have a length near each power of two.
 * Contract: each thread counts the changes that it makes in memory of its own, and a reader sums.
 * Threads:  count with the key's shard held. Everything else needs every shard. */
#pragma once
#include "memory/vector.h"
#include "store/entries/entry.h"

/* Class 0 is for length 0, and class n for lengths from 2^(n-1). Later types are not counted. */
enum { SIZE_CLASSES = 40, SIZED_TYPES = TYPE_HASH + 1 };

struct sizes {
    int64_t keys[SIZED_TYPES][SIZE_CLASSES];
};

struct sizes sizes_of_database(int db_id);

/* For the store alone. */
size_t sizes_length(enum value_type type, union value value);
void sizes_count(int db_id, const struct entry *entry,
                 int keys); /* 1 as it comes, -1 as it goes. */
void sizes_move(int db_id, enum value_type type, size_t old_length, size_t new_length);
void sizes_flush(int db_id); /* Or ALL_DATABASES. */
void sizes_swap(int db_id, int other_db_id);

/* Keys that are loaded to one side are counted to one side, in a ledger that starts zeroed. */
typedef VECTOR(struct sizes *) sizes_ledger; /* By database, and NULL for one that is untouched. */
void sizes_count_aside(sizes_ledger *ledger, int db_id, const struct entry *entry);
void sizes_adopt(sizes_ledger *ledger); /* In place of all counts so far. */
void sizes_discard(sizes_ledger *ledger);
