/* aof_rewrite.h: turns the log on and off, and replaces it with a new base when that is due.
 *
 * A rewrite lists a new, empty increment in the manifest, moves the writer to it at a snapshot's
 * cut, and at last lists only the snapshot and that increment. So every manifest on the way loads
 * all that was logged. A log that starts, or that has lost its file, begins with the same steps but
 * the first.
 * Threads: a thread of its own runs rewrites. The token guards the state. */
#pragma once
#include "store/db.h"

void aof_prepare(void); /* Once, before the workers start, even if the log is off. */

/* For the loading thread, with nothing held. The first goes on with a log that has been loaded,
 * and takes over `fd`. The second writes a first base, and returns 0 or an errno. */
void aof_resume(struct db *db, int fd, uint64_t total_size);
int aof_create(struct db *db);

/* With every shard. To log data that has been replaced wholesale, switch off and on again. */
void aof_switch(bool on);

bool aof_is_complete(void); /* It is on, and has a base. For any thread. */

/* The rest need the token. */
void aof_request_rewrite(void);

struct aof_rewrite_status {
    bool is_running, is_scheduled;
    int64_t rewrites, failures_in_a_row, running_ms, last_duration_ms;
    int64_t current_size, base_size;
};

struct aof_rewrite_status aof_rewrite_status(void);
void aof_rewrite_reset_count(void);
