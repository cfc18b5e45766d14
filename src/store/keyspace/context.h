/* context.h: `struct db`, a thread's way into the store: its database, its time and its locks.
 * Threads: a db belongs to one thread. */
#pragma once
#include "store/keyspace/policy.h"

enum { MAX_DATABASES = 1 << 20, ALL_DATABASES = -1 };

int database_count(void); /* Fixed once the server has started. */

void database_count_set(int count);

struct db *db_create(void);
void db_destroy(struct db *db);

int64_t db_now_ms(const struct db *db); /* It stands still during a command. */
int db_selected(const struct db *db);
void db_select(struct db *db, int db_id);

struct db_policy db_policy(const struct db *db);
void db_set_policy(struct db *db, struct db_policy policy);
