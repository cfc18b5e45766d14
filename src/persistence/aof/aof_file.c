#include "persistence/aof/aof_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static int map(struct aof_file *file) {
    struct stat status;
    if (fstat(file->fd, &status) != 0) return errno;
    if (!S_ISREG(status.st_mode)) return S_ISDIR(status.st_mode) ? EISDIR : EINVAL;
    if (status.st_size == 0) return 0;
    void *bytes = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, file->fd, 0);
    if (bytes == MAP_FAILED) return errno;
    madvise(bytes, (size_t)status.st_size, MADV_SEQUENTIAL);
    file->bytes = (struct slice){bytes, (size_t)status.st_size};
    return 0;
}

int aof_file_open(struct aof_file *file, const char *path) {
    snprintf(file->path.text, sizeof file->path.text, "%s", path);
    file->bytes = S("");
    file->fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    int failure = file->fd < 0 ? errno : map(file);
    if (failure) aof_file_close(file);
    return failure;
}

void aof_file_close(struct aof_file *file) {
    if (file->bytes.size) munmap((void *)file->bytes.data, file->bytes.size);
    if (file->fd >= 0) close(file->fd);
    file->bytes = S("");
    file->fd = -1;
}

bool aof_file_starts_with_rdb(const struct aof_file *file) {
    return slice_starts_with(file->bytes, S("REDIS")) ||
           slice_starts_with(file->bytes, S("VALKEY"));
}

size_t aof_file_size(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 ? (size_t)status.st_size : 0;
}

struct path aof_spare_path(const char *path, const char *suffix) {
    struct path spare;
    for (unsigned number = 1;; number++) {
        int size = snprintf(spare.text, sizeof spare.text, "%s.%s-%u", path, suffix, number);
        if (size >= PATH_MAX || access(spare.text, F_OK) != 0) return spare;
    }
}

int aof_file_cut(struct aof_file *file, size_t size, size_t kept_from, const char *copy_path) {
    int fd = open(file->path.text, O_WRONLY | O_CLOEXEC);
    if (fd < 0) return errno;
    int failure = flock(fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK ? EBUSY : 0;
    if (!failure) failure = files_replace(copy_path, slice_skip(file->bytes, kept_from));
    if (!failure && (ftruncate(fd, (off_t)size) != 0 || fsync(fd) != 0)) failure = errno;
    close(fd);
    return failure;
}
