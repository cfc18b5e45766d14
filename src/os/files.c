#include "os/files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/log.h"
#include "sync/heartbeat.h"

bool files_read_all(int fd, struct buffer *text) {
    enum { READ_STEP = 64 * 1024, LARGEST_FILE = 64 * 1024 * 1024 };
    ssize_t size;
    while ((size = read(fd, buffer_reserve(text, READ_STEP), READ_STEP)) > 0) {
        text->size += (size_t)size;
        if (text->size <= LARGEST_FILE) continue;
        errno = EFBIG;
        return false;
    }
    return size == 0;
}

bool files_read(const char *path, struct buffer *text) {
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0) return false;
    bool succeeded = files_read_all(fd, text);
    close(fd);
    return succeeded;
}

int files_write_all(int fd, struct slice bytes) {
    while (bytes.size) {
        ssize_t written = write(fd, bytes.data, bytes.size);
        if (written < 0 && errno != EINTR) return errno;
        if (written > 0) bytes = slice_skip(bytes, (size_t)written);
    }
    return 0;
}

/* The folder part of a path, with its final slash. It may be empty. */
static struct slice folder_of(const char *path) {
    const char *slash = strrchr(path, '/');
    return (struct slice){path, slash ? (size_t)(slash - path) + 1 : 0};
}

/* How a filesystem says that it lacks a call, as CIFS, VirtualBox's shares and some FUSE do. */
bool files_lack_support(int failure) {
    return failure == EINVAL || failure == ENOTSUP || failure == ENOSYS || failure == ENOLCK ||
           failure == EBADF;
}

int files_sync_folder_of(const char *path) {
    struct path folder;
    snprintf(folder.text, sizeof folder.text, "%.*s.", SLICE_ARGS(folder_of(path)));
    int fd = open(folder.text, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0) return errno;
    int failure = fsync(fd) == 0 ? 0 : errno;
    close(fd);
    if (!files_lack_support(failure)) return failure;
    static atomic_flag was_logged = ATOMIC_FLAG_INIT;
    if (!atomic_flag_test_and_set(&was_logged))
        log_write(LOG_WARNING,
                  "This filesystem cannot sync a folder (%s), so a power cut may undo the latest "
                  "creation or renaming of a file",
                  strerror(failure));
    return 0;
}

int files_rename(const char *from, const char *to) {
    return rename(from, to) == 0 ? files_sync_folder_of(to) : errno;
}

struct path files_temporary_path(const char *path) {
    struct slice folder = folder_of(path);
    struct path temporary;
    snprintf(temporary.text, sizeof temporary.text, "%.*stemp-%s", SLICE_ARGS(folder),
             path + folder.size);
    return temporary;
}

/* Writes, syncs and closes the temporary file, and renames it to `path`. On failure, removes it. */
static int finish_draft(int fd, const char *draft, const char *path, struct slice contents) {
    heartbeat_begin_excuse();
    int failure = files_write_all(fd, contents);
    if (!failure && fsync(fd) != 0) failure = errno;
    close(fd);
    if (!failure) failure = files_rename(draft, path);
    if (failure) unlink(draft);
    heartbeat_end_excuse();
    return failure;
}

int files_replace(const char *path, struct slice contents) {
    struct path draft = files_temporary_path(path);
    int fd = open(draft.text, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    return fd < 0 ? errno : finish_draft(fd, draft.text, path, contents);
}

int files_replace_private(const char *path, struct slice contents) {
    char draft[PATH_MAX + sizeof ".XXXXXX"];
    snprintf(draft, sizeof draft, "%s.XXXXXX", path);
    int fd = mkostemp(draft, O_CLOEXEC);
    if (fd < 0) return errno;
    struct stat old;
    if (stat(path, &old) == 0) {
        (void)!fchown(fd, old.st_uid, old.st_gid); /* Only root may always do this. */
        fchmod(fd, old.st_mode & ACCESSPERMS);
    }
    return finish_draft(fd, draft, path, contents);
}

int files_open_nameless(void) {
    char name[] = "temp-nameless-XXXXXX";
    int fd = mkostemp(name, O_CLOEXEC);
    if (fd >= 0) unlink(name);
    return fd;
}

const char *files_describe(int failure) {
    return failure == EBUSY ? "another server is using it" : strerror(failure);
}

const char *files_check_name(struct slice name) {
    bool is_plain =
        name.size > 0 && name.size <= NAME_MAX / 2 && !memchr(name.data, '/', name.size);
    return is_plain ? NULL : "it must be just a file name, not a path";
}
