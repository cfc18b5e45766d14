/* snapshot_file.h: one RDB file being written, under a temporary name until it is whole and synced.
 * Contract: after a failure further output is dropped, and the commit reports it. */
#pragma once
#include <stdatomic.h>

#include "formats/rdb/rdb.h"
#include "os/files.h"

struct snapshot_file {
    struct rdb_out out; /* Records may be added before the file is opened. */
    struct path temporary;
    int fd, failure;
    atomic_bool *cancelled; /* Set on a failure, so that the walk stops producing output. */
    uint64_t body_size, body_crc, flushed_size;
};

void snapshot_file_open(struct snapshot_file *file, const char *temporary_path);
void snapshot_file_fail(struct snapshot_file *file, int error); /* 0 is no failure. */
void snapshot_file_finish(struct snapshot_file *file); /* Completes, syncs and closes it. */

/* Gives a finished file its name, or removes it if it failed. Returns 0 or an errno. */
int snapshot_file_commit(struct snapshot_file *file, const char *path);
