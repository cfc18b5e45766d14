/* record.h: an entry as snapshots and DUMP payloads know it, and back.
 * Threads: hold the entry's shard. */
#pragma once
#include "formats/rdb/rdb.h"
#include "store/entries/entry.h"

/* It points into the entry. */
struct rdb_key record_of(const struct entry *entry);

/* For the store alone. The new entry takes over the record's value. */
struct entry *record_to_entry(const struct rdb_key *record, int64_t now_ms);
