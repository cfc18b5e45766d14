/* memory_breakdown.h: what the memory in use is for, in bytes.
 * Threads: hold the token. */
#pragma once
#include "memory/vector.h"
#include "store/db.h"

struct database_memory {
    int db_id;
    size_t table;
};

/* The slab's figures and jemalloc's together. Each of the first three includes the one before. */
struct allocator_memory {
    size_t allocated, active, resident;
    size_t muzzy; /* Pages that the system may take back when it likes. */
};

struct memory_breakdown {
    size_t used; /* The overhead and the dataset. */
    size_t overhead, dataset, keys;

    /* The parts of the overhead. */
    size_t startup, backlog, replicas, clients, log_buffer, scripts, functions, tables;
    VECTOR(struct database_memory) databases; /* Those that have keys. */

    size_t shared_output;   /* Values that replies refer to. They count as data. */
    size_t orphaned_output; /* Those of them that no key holds any more. */
    size_t lua_heaps;       /* Outside `used`. */
    struct allocator_memory allocator;
};

struct memory_breakdown memory_breakdown_take(struct db *db);
void memory_breakdown_free(struct memory_breakdown *breakdown);
