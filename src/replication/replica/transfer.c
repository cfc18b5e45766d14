#include "replication/replica/transfer.h"

#include <errno.h>

#include "formats/rdb/crc64.h"
#include "os/files.h"
#include "text/number.h"

enum { MARK_SIZE = 40 };

static _Atomic int64_t total_bytes, read_bytes;

struct transfer_progress transfer_progress(void) {
    return (struct transfer_progress){total_bytes, read_bytes};
}

/* The CRC of any bytes and then their own CRC is zero. */
bool transfer_is_sound(const struct transfer *transfer) {
    return transfer->is_whole && transfer->crc == 0;
}

static bool store(struct transfer *transfer, size_t size) {
    struct master_socket *master = transfer->master;
    ASSERT(size <= master->input.size);
    struct slice bytes = slice_head(buffer_slice(&master->input), size);
    int failure = files_write_all(transfer->fd, bytes);
    transfer->crc = crc64_update(transfer->crc, bytes);
    transfer->has_disk_failed = failure && failure != EPIPE;
    buffer_drop_front(&master->input, size);
    read_bytes += (int64_t)size;
    return !transfer->has_disk_failed ||
           master_socket_fail(master, "its snapshot cannot be stored: %s", strerror(failure));
}

static bool receive_sized(struct transfer *transfer) {
    struct master_socket *master = transfer->master;
    while (read_bytes < total_bytes) {
        size_t left = (size_t)(total_bytes - read_bytes);
        if ((!master->input.size && !master_socket_receive(master)) ||
            !store(transfer, MIN(master->input.size, left)))
            return false;
    }
    return true;
}

static bool receive_marked(struct transfer *transfer, struct slice mark) {
    struct master_socket *master = transfer->master;
    const struct buffer *input = &master->input;
    const char *end;
    while (!(end = memmem(input->data, input->size, mark.data, mark.size)))
        if (!store(transfer, input->size - MIN(input->size, mark.size)) ||
            !master_socket_receive(master))
            return false;
    if (!store(transfer, (size_t)(end - input->data))) return false;
    buffer_drop_front(&master->input, mark.size);
    return true;
}

static bool receive_after(struct transfer *transfer, struct slice line) {
    struct master_socket *master = transfer->master;
    static const struct slice marked = {"$EOF:", 5};
    int64_t size;
    if (slice_starts_with(line, marked) && line.size == marked.size + MARK_SIZE)
        return receive_marked(transfer, slice_skip(line, marked.size));
    if (*line.data != '$' || !number_parse_int(slice_skip(line, 1), &size) || size < 0)
        return master_socket_fail(master, "in place of a snapshot it sent: %.*s", SLICE_ARGS(line));
    total_bytes = size;
    return receive_sized(transfer);
}

void transfer_receive(struct transfer *transfer) {
    struct buffer line = {0};
    total_bytes = -1;
    read_bytes = 0;
    transfer->is_whole = master_socket_read_line(transfer->master, &line) &&
                         receive_after(transfer, buffer_slice(&line));
    buffer_free(&line);
}
