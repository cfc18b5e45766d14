#include "os/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/hashing.h"
#include "base/log.h"

struct path folder_path(const char *name) {
    struct path path;
    size_t size = getcwd(path.text, sizeof path.text - NAME_MAX - 1) ? strlen(path.text) : 0;
    snprintf(path.text + size, sizeof path.text - size, "%s%s", size ? "/" : "", name);
    return path;
}

/* A claim is a lock on one byte, chosen by the name, and so it ends with the process. */

#define LOCK_FILE ".cinnabar-locks"

static _Atomic int working_folder = -1, lock_file = -1;

/* Locking the folder itself leaves no file behind. A folder can only be read-locked, so we take a
 * read lock, and then look for anybody else's. */
static int lock_in_folder(off_t byte) {
    if (working_folder < 0) working_folder = open(".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    struct flock own = {.l_type = F_RDLCK, .l_start = byte, .l_len = 1};
    struct flock other = {.l_type = F_WRLCK, .l_start = byte, .l_len = 1};
    if (fcntl(working_folder, F_OFD_SETLK, &own) != 0 ||
        fcntl(working_folder, F_OFD_GETLK, &other) != 0)
        return errno;
    if (other.l_type == F_UNLCK) return 0;
    own.l_type = F_UNLCK;
    fcntl(working_folder, F_OFD_SETLK, &own);
    return EBUSY;
}

/* More filesystems have the older kind of lock, on a plain file. Closing any descriptor of that
 * file would release them all, so it stays open. */
static int lock_in_file(off_t byte) {
    int fd = lock_file >= 0 ? lock_file : open(LOCK_FILE, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
    if (fd < 0) return errno == EACCES || errno == EROFS ? ENOLCK : errno;
    lock_file = fd;
    struct flock own = {.l_type = F_WRLCK, .l_start = byte, .l_len = 1};
    if (fcntl(fd, F_SETLK, &own) == 0) return 0;
    return errno == EAGAIN || errno == EACCES ? EBUSY : errno;
}

int folder_claim(const char *name) {
    off_t byte = (off_t)(hash_unseeded(slice_of(name)) >> 2);
    int in_folder = lock_in_folder(byte);
    if (!files_lack_support(in_folder)) return in_folder;
    int in_file = lock_in_file(byte);
    static atomic_flag was_logged = ATOMIC_FLAG_INIT;
    if (!atomic_flag_test_and_set(&was_logged))
        log_write(
            LOG_WARNING, "This filesystem cannot lock a folder (%s), so %s", strerror(in_folder),
            files_lack_support(in_file) ? "nothing keeps another server from using the same files"
                                        : "the file " LOCK_FILE " is locked instead");
    return files_lack_support(in_file) ? 0 : in_file;
}

/* Claims last while any descriptor of their open folder does. */
static struct {
    int fd;
    struct path path;
} kept = {-1};

static int duplicate(int fd) { return fd < 0 ? -1 : fcntl(fd, F_DUPFD_CLOEXEC, 0); }

void folder_keep_claims(void) {
    struct path here = folder_path("");
    if (strcmp(here.text, kept.path.text) == 0) return;
    if (kept.fd >= 0) close(kept.fd);
    kept.fd = duplicate(working_folder);
    kept.path = here;
}

int folder_change(const char *path) {
    struct path before = folder_path("");
    if (chdir(path) != 0) return errno;
    struct path here = folder_path("");
    if (strcmp(before.text, here.text) == 0) return 0;
    if (working_folder >= 0) close(working_folder);
    working_folder = strcmp(here.text, kept.path.text) == 0 ? duplicate(kept.fd) : -1;
    lock_file = -1; /* It stays open, since it cannot tell whose claims it holds. */
    return 0;
}
