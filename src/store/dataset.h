/* dataset.h: a whole keyspace built to one side, with no locks, and then put in place at once.
 * Threads: a dataset belongs to one thread until it is installed. */
#pragma once
#include "formats/rdb/rdb.h"
#include "store/db.h"

struct dataset;

struct dataset *dataset_create(void);
void dataset_destroy(struct dataset *dataset);

/* Takes over the record's value. The database must exist. */
void dataset_add(struct dataset *dataset, int db_id, const struct rdb_key *record);

/* Finishes adding. Returns a key that was added twice, or a slice with NULL data. */
struct slice dataset_seal(struct dataset *dataset);

/* For the token's holder: flushes every database and puts a sealed dataset there, consuming it.
 * That is neither logged nor counted as a change. */
void dataset_install(struct db *db, struct dataset *dataset);
