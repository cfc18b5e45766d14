#include "server/process/process.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/hashing.h"
#include "base/log.h"
#include "engine/client/worker.h"
#include "memory/footprint.h"
#include "os/thread.h"
#include "server/process/cpu_lists.h"
#include "server/process/descriptors.h"
#include "server/process/oom_score.h"
#include "settings/settings.h"
#include "store/databases.h"

static _Atomic int64_t threads, forgoes_huge_pages;
static const char *log_path = "", *hash_seed = "";

void process_fail(const char *format, ...) {
    struct buffer message = {0};
    va_list values;
    va_start(values, format);
    buffer_vprintf(&message, format, values);
    va_end(values);
    buffer_blank_controls(&message, 0);
    fprintf(stderr, "cinnabar-server: %s\n", buffer_text(&message));
    _exit(EXIT_FAILURE);
}

/* A thread's whole stack counts against ulimit -v, so limit the workers to leave room for data. */
static unsigned most_workers(void) {
    enum { STACK_PARTS = 16 };
    size_t stacks = footprint_address_limit() / STACK_PARTS / THREAD_STACK_SIZE;
    return (unsigned)MIN(MAX(stacks, 1), MAX_WORKERS);
}

/* Beside the workers come a loader, and with more than one worker an overseer and two spares. */
static unsigned fit_thread_limit(unsigned workers) {
    enum { OTHERS = 4 };
    unsigned room = workers > 1 ? thread_room(workers + OTHERS) : UINT_MAX;
    if (room >= workers + OTHERS) return workers;
    unsigned fewer = room > OTHERS ? room - OTHERS : 1;
    log_write(LOG_WARNING, "Starting %u of %u workers, because the system allows no more threads",
              fewer, workers);
    return fewer;
}

unsigned process_choose_workers(void) {
    unsigned cpus = thread_cpu_count(), most = most_workers(), asked = (unsigned)threads;
    unsigned count =
        asked ? descriptors_share_out(asked, asked) : descriptors_share_out(1, MIN(cpus, most));
    if (!count) process_fail("the limit on open files leaves none for clients: raise ulimit -n");
    return fit_thread_limit(count);
}

void process_prepare(void) {
    if (!log_use_file(log_path))
        process_fail("cannot open the log file %s: %s", log_path, strerror(errno));
    if (*hash_seed) hashing_seed(hash_unseeded(slice_of(hash_seed)));
    descriptors_raise_limit();
    cpu_lists_start();
    oom_score_update();
    if (forgoes_huge_pages && prctl(PR_SET_THP_DISABLE, 1L, 0L, 0L, 0L) != 0)
        process_fail("cannot disable transparent huge pages: %s", strerror(errno));
}

void process_do_chores(void) {
    cpu_lists_pin_new_threads();
    oom_score_update();
}

// clang-format off
const struct setting process_settings[] = {
    {"threads", SETTING_INT, &threads, 0, MAX_WORKERS, .flags = SETTING_FIXED,
     .summary = "How many workers run commands. 0 means one for each CPU that affinity and "
                "any cgroup quota allow, or fewer under a low limit on addresses or open files. "
                "Unless `worker-placement` is `even`, no more are used than there are CPUs."},
    {"disable-thp", SETTING_BOOL, &forgoes_huge_pages, .flags = SETTING_FIXED,
     .summary = "Whether to do without transparent huge pages, which speed up small values."},
    {"hash-seed", SETTING_TEXT, .text = &hash_seed, .flags = SETTING_FIXED | SETTING_SECRET,
     .summary = "Servers with one seed share SCAN's order and cursors. Empty means a random one."},
    {"logfile", SETTING_TEXT, .text = &log_path, .flags = SETTING_FIXED,
     .summary = "The log's path. Empty means standard output."},
    {0},
};
// clang-format on
