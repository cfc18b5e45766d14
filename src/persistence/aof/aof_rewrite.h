/* aof_rewrite.h: turns the log on and off, and replaces it with a new base when that is due.
 * Contract: a crash at any step of a rewrite leaves a manifest whose files are all there.
 * Threads:  the log-rewrite thread runs rewrites. The token guards the state. */
#pragma once
#include "store/db.h"

void aof_prepare(void); /* Once, before the workers start, even if the log is off. */

/* For the loading thread, with nothing held. aof_resume goes on with a log that has been loaded,
 * and takes over `fd`. aof_create writes a first base, and returns 0 or an errno. */
void aof_resume(struct db *db, int fd, uint64_t total_size);
int aof_create(struct db *db);

/* With every shard. To log data that has been replaced wholesale, switch off and on again. */
void aof_switch(bool on);

bool aof_is_complete(void); /* It is on, and has a base. For any thread. */

void aof_request_rewrite(void); /* With the token. */

struct aof_rewrite_status {
    bool is_running, is_scheduled;
    int64_t rewrites, failures_in_a_row, running_ms, last_duration_ms;
    int64_t current_size, base_size;
};

struct aof_rewrite_status aof_rewrite_status(void); /* With the token. */
void aof_rewrite_reset_count(void);
