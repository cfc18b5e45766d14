/* census.h: how many keys each database has, how many have deadlines, and how large they are.
 * Contract: a db's changes are published together when its unit of effects ends. So a reader, who
 *           needs no shard, sees all of a command, transaction or script, or none of it.
 * Threads:  any may read. Each publishes to a ledger of its own, and a reader sums them. */
#pragma once
#include "base/link.h"
#include "memory/vector.h"
#include "store/entries/entry.h"

struct db;

/* Class 0 is for length 0, and class n for lengths from 2^(n-1). Later types are not counted. */
enum { SIZE_CLASSES = 40, SIZED_TYPES = TYPE_HASH + 1 };

/* Keys include expired ones that have not been reclaimed yet. */
enum census_figure {
    CENSUS_KEYS,
    CENSUS_DEADLINES,
    CENSUS_TIMED_HASHES,  /* Those whose fields may have deadlines. */
    CENSUS_ARRAYS,        /* Like those, they raise the version of a snapshot. */
    CENSUS_DEADLINE_HIGH, /* The sums of the deadlines' upper and lower 32 bits. */
    CENSUS_DEADLINE_LOW,
    CENSUS_OWED,  /* Keys that have gone, but are still in figures other than the first two. */
    CENSUS_SIZES, /* For each type, how many keys are in each class. */
    CENSUS_FIGURES = CENSUS_SIZES + SIZED_TYPES * SIZE_CLASSES
};

struct census {
    int db_id;
    int64_t figures[CENSUS_FIGURES];
};

typedef VECTOR(struct census) census_vector;

/* These add what the db itself has yet to publish. The second gives the databases that have keys,
 * in order, for the caller to free. */
size_t census_key_count(const struct db *db, int db_id);
census_vector census_take(const struct db *db);
bool census_has_keys(const struct db *db);

int64_t census_mean_ttl_ms(const struct census *census, int64_t now_ms);

static inline const int64_t *census_sizes(const struct census *census, enum value_type type) {
    return &census->figures[CENSUS_SIZES + type * SIZE_CLASSES];
}

/* For the store alone. */

size_t census_length(enum value_type type, union value value);

/* These are about the selected database. `keys` is 1 as an entry comes, and -1 as it goes. */
void census_add(struct db *db, enum census_figure figure, int64_t amount);
void census_count(struct db *db, const struct entry *entry, int keys);
void census_resize(struct db *db, enum value_type type, size_t old_length, size_t new_length);
void census_move_deadline(struct db *db, int64_t old_ms, int64_t new_ms);

/* These need every shard. The first takes ALL_DATABASES too. */
void census_flush(struct db *db, int db_id);
void census_swap(struct db *db, int db_id, int other_db_id);

/* Keys that are loaded to one side are counted to one side, in a census that starts zeroed. */
void census_count_aside(struct census *census, const struct entry *entry);
void census_adopt(struct db *db, const struct census *census);

/* Sizing the keys of a trimmed slot takes too long to do with every shard held. So they leave the
 * counts of keys and deadlines at once, and the other figures when any thread settles the debt,
 * having counted them aside in it. Settling frees it. A flush meanwhile makes it void. */
struct census_debt {
    struct census census;
    struct link link;
};
struct census_debt *census_open_debt(int db_id);
void census_owe(struct db *db, const struct census_debt *debt, size_t keys, size_t deadlines);
void census_settle(struct census_debt *debt);

void census_publish(struct db *db);
