/* record_readers.h: gets a key back from a command that record_write_command wrote, for a reader
 * that stores it directly. Each returns false for any other command, which must then be run.
 * Contract: the record points into the words.
 * Threads:  any. */
#pragma once
#include "formats/rdb/rdb.h"

bool record_read_set(const struct slice *words, size_t count, struct rdb_key *record);

/* Only a collection whose payload is large. The caller stores or frees its value. */
bool record_read_large_restore(const struct slice *words, size_t count, struct rdb_key *record);
