/* snapshot_stream.h: an RDB that is sent as it is made, with no file.
 * Contract: its header leaves first, and so promises a version before the data has been seen. If
 *           the data needs a later one, the stream fails before any of that data is sent. */
#pragma once
#include <errno.h>
#include <stdatomic.h>

#include "formats/rdb/rdb.h"

enum { STREAM_NEEDS_LATER_VERSION = EPROTONOSUPPORT };

struct snapshot_stream {
    struct rdb_out out;
    int promised_version;
    void (*send)(struct slice bytes); /* It may wait. */
    atomic_bool *cancelled;           /* Set on a failure, so that the walk stops its output. */

    int failure;
    uint64_t crc;
};

void snapshot_stream_begin(struct snapshot_stream *stream);

/* Ends it, unless it or the walk has failed. Returns 0 or an errno. */
int snapshot_stream_finish(struct snapshot_stream *stream, int walk_failure);
