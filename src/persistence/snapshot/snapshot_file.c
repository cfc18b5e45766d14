#include "persistence/snapshot/snapshot_file.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

enum { FLUSH_BYTES = 8 * 1024 * 1024 };

void snapshot_file_fail(struct snapshot_file *file, int error) {
    if (!error || file->failure) return;
    file->failure = error;
    *file->cancelled = true;
}

static void write_bytes(struct snapshot_file *file, struct slice bytes) {
    if (!file->failure) snapshot_file_fail(file, files_write_all(file->fd, bytes));
}

static void drain(struct rdb_out *out) {
    struct snapshot_file *file = CONTAINER_OF(out, struct snapshot_file, out);
    file->body_crc = crc64_update(file->body_crc, buffer_slice(&out->bytes));
    file->body_size += out->bytes.size;
    write_bytes(file, buffer_slice(&out->bytes));
    out->bytes.size = 0;
    /* Keep the disk busy as we go, so that the final sync has little left to do. */
    if (file->body_size - file->flushed_size < FLUSH_BYTES) return;
    sync_file_range(file->fd, (off_t)file->flushed_size, FLUSH_BYTES, SYNC_FILE_RANGE_WRITE);
    file->flushed_size += FLUSH_BYTES;
}

/* The header is written last, because the data decides the version. */
void snapshot_file_open(struct snapshot_file *file, const char *temporary_path) {
    ASSERT(file->cancelled && !file->out.drain);
    snprintf(file->temporary.text, sizeof file->temporary.text, "%s", temporary_path);
    file->out.drain = drain;
    file->fd = open(temporary_path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    if (file->fd < 0 || lseek(file->fd, RDB_HEADER_SIZE, SEEK_SET) < 0)
        snapshot_file_fail(file, errno);
}

void snapshot_file_finish(struct snapshot_file *file) {
    ASSERT(file->out.drain == drain);
    struct buffer *bytes = &file->out.bytes;
    buffer_append_byte(bytes, (char)RDB_END);
    drain(&file->out);

    rdb_write_header(bytes, file->out.version);
    uint64_t header_crc = crc64_update(0, buffer_slice(bytes));
    uint64_t crc = htole64(crc64_combine(header_crc, file->body_crc, file->body_size));
    write_bytes(file, (struct slice){(char *)&crc, sizeof crc});
    if (!file->failure && lseek(file->fd, 0, SEEK_SET) < 0) snapshot_file_fail(file, errno);
    write_bytes(file, buffer_slice(bytes));
    if (!file->failure && fsync(file->fd) != 0) snapshot_file_fail(file, errno);
    if (file->fd >= 0) close(file->fd);
    buffer_free(bytes);
}

int snapshot_file_commit(struct snapshot_file *file, const char *path) {
    if (!file->failure) snapshot_file_fail(file, files_rename(file->temporary.text, path));
    if (file->failure) unlink(file->temporary.text);
    return file->failure;
}
