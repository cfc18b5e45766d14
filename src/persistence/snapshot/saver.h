/* saver.h: the thread that writes snapshots, one at a time, for SAVE, log rewrites and replicas.
 * Ownership: a job is its submitter's, and must last until its on_done is called.
 * Threads:   any thread may submit. */
#pragma once
#include <stdatomic.h>

#include "base/link.h"
#include "formats/rdb/rdb.h"
#include "os/files.h"
#include "store/db.h"

struct save_job {
    struct path path;    /* It appears there whole and synced, or not at all. */
    bool is_path_shared; /* Another server may be saving there too. */
    bool is_log_base;
    bool is_for_valkey; /* As in struct rdb_out. at_cut may set it. */

    /* Optional, in place of a path: takes each piece on the saver's thread, with nothing held. The
     * header gives `version` at least. Afterwards that is what the data turned out to need. */
    void (*send)(struct slice bytes);
    int version;
    /* Optional, with `send`: the keys of these slots alone, as commands and not as an RDB. */
    const struct slot_set *slots;

    /* Optional. Runs at the instant that the file will hold, with the token and every shard. */
    void (*at_cut)(struct save_job *job, struct db *db);
    /* Runs on the saver's thread, with the token, so it should be brief. `failure` is 0 or an
     * errno: ECANCELED if the job was cancelled. */
    void (*on_done)(struct save_job *job, struct db *db, int failure);

    atomic_bool cancelled; /* Any thread may set it. Clear it before submitting again. */
    struct link link;
};

void saver_start(void);
void saver_submit(struct save_job *job);

/* For the token's holder, outside any transaction or script: if the saver is idle, cuts right now
 * and returns true. Otherwise the job is queued. */
bool saver_submit_now(struct db *db, struct save_job *job);

/* For the token's holder: saves on this thread, with the world stopped, and keeps any running job
 * from replacing the file afterwards. Returns 0 or an errno. */
int saver_save_here(struct db *db, const char *path, bool is_shared);

/* Sets, before the saver starts, a function that adds aux fields to each snapshot but a log's base.
 * It runs at the cut. */
void saver_set_aux_writer(void (*write_aux)(struct rdb_out *out));

/* Say it with every shard, when the data has been dropped for a load that has yet to succeed. Each
 * job is then cancelled at its cut, so that the files keep the old data. Any thread may ask. */
void saver_note_data_missing(bool is_missing);
bool saver_lacks_data(void);

/* For the token's holder: appends a whole RDB that has no keys. */
void saver_write_keyless(struct buffer *file, bool has_functions);

size_t saver_keys_total(void); /* In the running snapshot, or 0. */
