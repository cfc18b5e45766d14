/*  | open at the start | workers | clients, up to maxclients | LASTING | PASSING |   the limit
 *
 * Only the last part has a fixed place. The kernel hands out the lowest free number, so refusing
 * connections that get one of the highest keeps those free, whatever holds the rest. */
#include "server/process/descriptors.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/resource.h>

#include "base/log.h"
#include "engine/client/limits.h"

enum {
    FOR_OVERSEER = 2, /* An event loop: an epoll and an eventfd. */
    PER_WORKER = 3,   /* An event loop, and MIGRATE's connection. */
    LASTING = 3,      /* The append-only log, the link to a master, and a spilled backlog. */
    PASSING = 7, /* A snapshot, a full sync, a rewrite's two, and brief ones such as the log. */
    KEPT_BY_REDIS = 32,
    LOW_LIMIT = 128,
    WORKERS_PARTS = 32, /* Further workers are worth this part of what lies above a low limit. */
    KERNELS_LIMIT = 1024 * 1024, /* The default of fs.nr_open. */
    HIGHEST_COUNTED = 1024,
};

static int64_t reserved, fitted_limit;

static int64_t current_limit(void) {
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    return (int64_t)MIN(files.rlim_cur, INT32_MAX);
}

void descriptors_raise_limit(void) {
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    rlim_t if_privileged = MAX(files.rlim_max, KERNELS_LIMIT);
    if (setrlimit(RLIMIT_NOFILE, &(struct rlimit){if_privileged, if_privileged}) != 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
}

/* Counting finds those that a launcher left open, too. */
static int64_t count_open(int64_t limit) {
    int64_t count = 0;
    for (int fd = 0; fd < MIN(limit, HIGHEST_COUNTED); fd++) count += fcntl(fd, F_GETFD) >= 0;
    return count;
}

unsigned descriptors_share_out(unsigned least, unsigned most) {
    int64_t limit = fitted_limit = current_limit(), wanted = limits_max_clients();
    int64_t for_workers = MAX(limit - LOW_LIMIT, 0) / WORKERS_PARTS;
    int64_t clients = MAX(MIN(wanted, limit - KEPT_BY_REDIS - for_workers), 1);
    unsigned workers = most;
    reserved = count_open(limit) + FOR_OVERSEER + PER_WORKER * workers + LASTING + PASSING;
    for (; workers > least && limit - reserved < clients; workers--) reserved -= PER_WORKER;

    if (limit <= reserved) return 0;
    if (limits_fit_clients(limit - reserved))
        log_write(LOG_WARNING,
                  "maxclients is lowered to %" PRId64 " to fit the limit on open files",
                  limit - reserved);
    if (workers < most)
        log_write(LOG_WARNING,
                  "Starting %u of %u workers, to leave open files for clients. For all of them, "
                  "raise ulimit -n to %" PRId64 ", lower maxclients, or set threads",
                  workers, most, wanted + reserved + PER_WORKER * (most - workers));
    return workers;
}

/* An operator may raise the limit with prlimit, and then connect to raise maxclients. */
bool descriptors_can_spare(int fd) {
    int64_t limit = current_limit();
    if (limit > fitted_limit) limits_fit_clients((fitted_limit = limit) - reserved);
    return fd < limit - PASSING;
}
