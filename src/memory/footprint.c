#include "memory/footprint.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

struct footprint footprint_read(void) {
    FILE *statm = fopen("/proc/self/statm", "re");
    if (!statm) return (struct footprint){0};
    size_t mapped, resident, page_bytes = (size_t)getpagesize();
    if (fscanf(statm, "%zu %zu", &mapped, &resident) != 2) mapped = resident = 0;
    fclose(statm);
    return (struct footprint){mapped * page_bytes, resident * page_bytes};
}

size_t footprint_address_limit(void) {
    struct rlimit limit;
    bool is_limited = getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
    return is_limited ? limit.rlim_cur : SIZE_MAX;
}
