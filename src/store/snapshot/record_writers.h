/* record_writers.h: the forms in which a snapshot writes a key. For the store alone. */
#pragma once
#include "formats/rdb/rdb.h"

/* `*selected` is the database of the output's last key, or -1. */
typedef void record_writer(struct rdb_out *out, const struct rdb_key *record, int db_id,
                           int *selected);

record_writer record_write_rdb;
record_writer record_write_command; /* SET or RESTORE, which the receiver can log as it is. */
