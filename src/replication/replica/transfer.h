/* transfer.h: receives a master's snapshot, which follows its size or lies between two marks.
 * Threads: the link's thread, with nothing held. Any may ask for the progress. */
#pragma once
#include "replication/replica/master_socket.h"

struct transfer {
    struct master_socket *master;
    int fd; /* A file, or a pipe. If the pipe's reader leaves, the rest is received and dropped. */

    bool is_whole, has_disk_failed;
    uint64_t crc;
};

void transfer_receive(struct transfer *transfer); /* If it is not whole, the socket has failed. */

/* Whether it arrived just as the master made it. Without a checksum, nobody can tell. */
bool transfer_is_sound(const struct transfer *transfer);

struct transfer_progress {
    int64_t total_bytes, read_bytes; /* Of the latest. The total is -1 if unknown. */
};

struct transfer_progress transfer_progress(void);
