/* A preloaded library that makes disk calls fail, as told by the file that FAULT_FILE names.
 *
 * That file holds "COUNT ERRNO". The COUNTth write, sync or rename of a data file from now fails,
 * and so does every one after it until the file is removed. Each call leaves the count one lower.
 *
 * While the file that SAVER_GATE_FILE names exists, each write by the saver waits for it to have a
 * byte, and takes that byte away.
 *
 * No thread can be started while the file that THREAD_FAULT_FILE names exists, and no
 * descriptor watched while that of WATCH_FAULT_FILE does. No more than THREAD_LIMIT threads exist
 * at once.
 *
 * Each sync of a folder fails with the errno in FOLDER_SYNC_ERRNO, each lock of an open file
 * description with that in OFD_LOCK_ERRNO, and each other lock with that in PLAIN_LOCK_ERRNO.
 */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static bool should_fail(void) {
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    const char *path = getenv("FAULT_FILE");
    int fd = path ? open(path, O_RDWR | O_CLOEXEC) : -1;
    if (fd < 0) return false;
    char text[32] = "", *end;
    pthread_mutex_lock(&mutex);
    bool is_armed = pread(fd, text, sizeof text - 1, 0) > 0;
    long count = strtol(text, &end, 10), error = strtol(end, NULL, 10);
    int size = snprintf(text, sizeof text, "%-10ld %-10ld", count - 1, error);
    is_armed = is_armed && pwrite(fd, text, (size_t)size, 0) == size;
    pthread_mutex_unlock(&mutex);
    close(fd);
    errno = (int)error;
    return is_armed && count <= 1;
}

static bool is_data_file(int fd) {
    struct stat file;
    return fd > STDERR_FILENO && fstat(fd, &file) == 0 && S_ISREG(file.st_mode);
}

static bool is_raised(const char *variable) {
    const char *path = getenv(variable);
    return path && access(path, F_OK) == 0;
}

static bool sets_errno(const char *variable) {
    const char *number = getenv(variable);
    if (number) errno = (int)strtol(number, NULL, 10);
    return number;
}

/* The folder has two links, and one more for each thread. */
static bool is_at_thread_limit(void) {
    const char *limit = getenv("THREAD_LIMIT");
    struct stat tasks;
    if (!limit || stat("/proc/self/task", &tasks) != 0) return false;
    return tasks.st_nlink - 2 >= strtoul(limit, NULL, 10);
}

static void pass_saver_gate(void) {
    const char *path = getenv("SAVER_GATE_FILE");
    char name[16];
    if (!path || prctl(PR_GET_NAME, name) != 0 || strcmp(name, "saver") != 0) return;
    for (struct stat gate; stat(path, &gate) == 0; usleep(200))
        if (gate.st_size > 0 && truncate(path, gate.st_size - 1) == 0) return;
}

/* These keep the C library's declarations, whose parameter names are reserved. */
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
ssize_t write(int fd, const void *bytes, size_t size) {
    if (is_data_file(fd)) pass_saver_gate();
    return is_data_file(fd) && should_fail() ? -1 : syscall(SYS_write, fd, bytes, size);
}

int fsync(int fd) {
    if (!is_data_file(fd) && sets_errno("FOLDER_SYNC_ERRNO")) return -1;
    return should_fail() ? -1 : (int)syscall(SYS_fsync, fd);
}

int fdatasync(int fd) { return should_fail() ? -1 : (int)syscall(SYS_fdatasync, fd); }

int rename(const char *from, const char *to) {
    return should_fail() ? -1 : renameat(AT_FDCWD, from, AT_FDCWD, to);
}

int fcntl(int fd, int command, ...) {
    va_list values;
    va_start(values, command);
    void *argument = va_arg(values, void *);
    va_end(values);
    if ((command == F_OFD_SETLK || command == F_OFD_GETLK) && sets_errno("OFD_LOCK_ERRNO"))
        return -1;
    if (command == F_SETLK && sets_errno("PLAIN_LOCK_ERRNO")) return -1;
    __typeof__(fcntl) *real = dlsym(RTLD_NEXT, "fcntl");
    return real(fd, command, argument);
}

int flock(int fd, int operation) {
    return sets_errno("PLAIN_LOCK_ERRNO") ? -1 : (int)syscall(SYS_flock, fd, operation);
}

int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
                   void *context) {
    if (is_raised("THREAD_FAULT_FILE") || is_at_thread_limit()) return EAGAIN;
    __typeof__(pthread_create) *real = dlsym(RTLD_NEXT, "pthread_create");
    return real(thread, attributes, run, context);
}

int epoll_ctl(int epoll_fd, int operation, int fd, struct epoll_event *event) {
    if (operation == EPOLL_CTL_ADD && is_raised("WATCH_FAULT_FILE")) {
        errno = ENOSPC;
        return -1;
    }
    __typeof__(epoll_ctl) *real = dlsym(RTLD_NEXT, "epoll_ctl");
    return real(epoll_fd, operation, fd, event);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
