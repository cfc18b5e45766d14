/* importer.h: the target's side of an atomic migration. See migration.h.
 *
 * The source sends commands, which are applied and logged as they come. Only two are answered:
 * ACK, once all before it is in the log and on the replicas, if there are such, and SEAL, once
 * the slots are this node's. An error that starts with ERR says that they never will be.
 * Threads: one import at a time. */
#pragma once
#include "cluster/peers/meeting.h"
#include "store/db.h"

void importer_receive(struct db *db, const struct visit *visit);

struct import_buffer {
    size_t bytes, peak_bytes;
};
struct import_buffer importer_buffer(void); /* For any thread. */
