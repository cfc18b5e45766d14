/* loader.h: reads an RDB into a separate dataset, which is installed only if all of it is good.
 * Threads: a load belongs to one thread. The LOADING state is for whichever thread is loading. */
#pragma once
#include "formats/rdb/rdb.h"
#include "memory/vector.h"
#include "store/db.h"
#include "structures/tables/map.h"

typedef VECTOR(struct slice *) library_vector; /* Each one's code. */

/* Starts zeroed. */
struct load {
    /* Optional. Asked after the first key, and then now and again. */
    bool (*may_go_on)(struct load *load);

    size_t keys;
    struct buffer error;

    struct dataset *dataset;
    library_vector libraries;
    struct map fields;
};

/* Each returns false with a message in `error`. */
bool load_read(struct load *load, struct rdb_reader *reader);
bool load_install(struct load *load, struct db *db); /* With the token. Replaces all data. */

/* The result's data is NULL if the file had no such field. */
struct slice load_field(const struct load *load, const char *name);
void load_discard(struct load *load); /* Frees the keys that were not installed, which is slow. */
void load_free(struct load *load);

/* While loading, clients are refused and nothing expires. Progress goes to INFO and the log, and
 * load_read reports its own. */
void loading_begin(uint64_t total_bytes);
void loading_progress(uint64_t bytes);
void loading_end(void);
void loading_note_expired(int64_t keys); /* Those that the load had, and that were then dropped. */
bool loading_is_under_way(void);
