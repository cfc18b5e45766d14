/* values.h: what must hold for any value, however it came to be. */
#pragma once
#include "formats/rdb/rdb.h"

/* Its structure is valid, and both its copy and its DUMP payload read back as the same value. */
void value_check(const struct rdb_key *key);

/* Sums up a key's name, deadline and contents, whatever their encoding. Leaves out the fields that
 * expired before `now_ms`, and consumers' times, which are not logged. */
uint64_t key_fingerprint(const struct rdb_key *key, int64_t now_ms);
