/* provenance.h: what nodes.conf remembers of how good the data in a master's files is.
 * Threads: without the lock. Each call that takes a db waits for the token, unless that has it. */
#pragma once
#include "cluster/map/cluster_map.h"
#include "store/db.h"

struct provenance {
    bool is_from_log;  /* Otherwise it is from a snapshot, or there was no file at all. */
    bool is_whole;     /* It has every write that this node acknowledged. */
    bool is_from_exit; /* Which is because it was saved at a clean shutdown. */
};

/* Takes out of the map what will be untrue once this node serves. */
void provenance_prepare(struct cluster_map *from_file);

struct provenance provenance_of_load(struct db *db, bool has_read_log);
void provenance_note_exit(struct db *db); /* With every shard, once all the data is on disk. */
