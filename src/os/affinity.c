#include "os/affinity.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "text/number.h"

enum { MOST_CPUS = sizeof(struct cpus) * CHAR_BIT, NAME_LIMIT = 16 };

/* Takes `mark` and the number after it, if the text starts with that mark. */
static bool take_number(struct slice *text, struct slice mark, uint64_t *number) {
    if (!slice_starts_with(*text, mark)) return true;
    *text = slice_skip(*text, mark.size);
    size_t digits = 0;
    while (digits < text->size && text->data[digits] >= '0' && text->data[digits] <= '9') digits++;
    bool is_number = number_parse_uint(slice_head(*text, digits), number) && *number <= INT_MAX;
    *text = slice_skip(*text, digits);
    return is_number;
}

static bool add_range(struct slice range, struct cpus *cpus) {
    uint64_t first = 0, stride = 1;
    if (!take_number(&range, S(""), &first)) return false;
    uint64_t last = first;
    if (!take_number(&range, S("-"), &last) || !take_number(&range, S(":"), &stride)) return false;
    if (range.size || last < first || !stride) return false;
    for (uint64_t cpu = first; cpu <= last && cpu < MOST_CPUS; cpu += stride)
        CPU_SET_S(cpu, sizeof cpus->sets, cpus->sets);
    return true;
}

bool affinity_parse(struct slice list, struct cpus *cpus) {
    *cpus = (struct cpus){0};
    if (!list.size || list.data[list.size - 1] == ',') return false;
    while (list.size)
        if (!add_range(slice_split(&list, ','), cpus)) return false;
    return true;
}

struct cpus affinity_of_caller(void) {
    struct cpus cpus = {0};
    sched_getaffinity(0, sizeof cpus.sets, cpus.sets);
    return cpus;
}

int affinity_pin(pid_t thread, const struct cpus *cpus) {
    return sched_setaffinity(thread, sizeof cpus->sets, cpus->sets) == 0 ? 0 : errno;
}

/* Empty if the thread has ended. */
static struct slice read_name(pid_t thread, char name[NAME_LIMIT]) {
    char path[64];
    snprintf(path, sizeof path, "/proc/self/task/%d/comm", thread);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0) return S("");
    ssize_t size = read(fd, name, NAME_LIMIT);
    close(fd);
    return (struct slice){name, size > 0 ? (size_t)size - 1 : 0}; /* Without the line's end. */
}

void affinity_each_thread(void (*visit)(pid_t thread, struct slice name)) {
    DIR *threads = opendir("/proc/self/task");
    if (!threads) return;
    for (const struct dirent *entry; (entry = readdir(threads));) {
        int64_t id;
        if (number_parse_int(slice_of(entry->d_name), &id))
            visit((pid_t)id, read_name((pid_t)id, (char[NAME_LIMIT]){0}));
    }
    closedir(threads);
}
