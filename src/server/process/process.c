#include "server/process/process.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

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
static const char *log_path = "";

void process_fail(const char *format, ...) {
    struct buffer message = {0};
    va_list values;
    va_start(values, format);
    buffer_vprintf(&message, format, values);
    va_end(values);
    for (size_t i = 0; i < message.size; i++)
        if ((unsigned char)message.data[i] < ' ') message.data[i] = ' ';
    fprintf(stderr, "cinnabar-server: %s\n", buffer_text(&message));
    _exit(EXIT_FAILURE);
}

/* A thread's whole stack counts against ulimit -v, so limit the workers to leave room for data. */
static unsigned most_workers(void) {
    enum { STACK_PARTS = 16 };
    size_t stacks = footprint_address_limit() / STACK_PARTS / THREAD_STACK_SIZE;
    return (unsigned)MIN(MAX(stacks, 1), MAX_WORKERS);
}

unsigned process_choose_workers(void) {
    unsigned cpus = thread_cpu_count(), most = most_workers(), asked = (unsigned)threads;
    unsigned count =
        asked ? descriptors_share_out(asked, asked) : descriptors_share_out(1, MIN(cpus, most));
    if (!count) process_fail("the limit on open files leaves none for clients: raise ulimit -n");
    return count;
}

void process_prepare(void) {
    if (!log_use_file(log_path))
        process_fail("cannot open the log file %s: %s", log_path, strerror(errno));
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

static const char *change_folder(struct slice path) {
    char *text = memory_copy_text(path);
    const char *failure = chdir(text) == 0 ? NULL : strerror(errno);
    memory_free(text);
    return failure;
}

static void format_folder(struct buffer *out) {
    char path[PATH_MAX];
    if (getcwd(path, sizeof path)) buffer_append(out, slice_of(path));
}

// clang-format off
const struct setting process_settings[] = {
    {"dir", SETTING_CUSTOM, .parse = change_folder, .format = format_folder,
     .flags = SETTING_PROTECTED | SETTING_FIXED,
     .summary = "The working folder, where data files go."},
    {"threads", SETTING_INT, &threads, 0, MAX_WORKERS, .flags = SETTING_FIXED,
     .summary = "How many workers run commands. 0 means one for each CPU that affinity and "
                "any cgroup quota allow, or fewer under a low limit on addresses or open files. Unless `worker-placement` is `even`, no more are used than there are CPUs."},
    {"disable-thp", SETTING_BOOL, &forgoes_huge_pages, .flags = SETTING_FIXED,
     .summary = "Whether to do without transparent huge pages, which speed up small values."},
    {"logfile", SETTING_TEXT, .text = &log_path, .flags = SETTING_FIXED,
     .summary = "The log's path. Empty means standard output."},
    {0},
};
// clang-format on
