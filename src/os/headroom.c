#include "os/headroom.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/macros.h"
#include "memory/footprint.h"
#include "os/cgroup.h"

static size_t available_bytes(void) {
    static const char label[] = "MemAvailable:";
    size_t kilobytes = 0;
    char line[128];
    FILE *file = fopen("/proc/meminfo", "re");
    while (file && !kilobytes && fgets(line, sizeof line, file))
        if (strncmp(line, label, strlen(label)) == 0)
            kilobytes = strtoull(line + strlen(label), NULL, 10);
    if (file) fclose(file);
    return kilobytes * 1024;
}

/* The group's own count includes cached files, which would give way. So only ours is taken off. */
size_t headroom_bytes(void) {
    struct footprint own = footprint_read();
    size_t in_machine = available_bytes(), limit = cgroup_memory_limit(""),
           addresses = footprint_address_limit();
    size_t in_group = limit - MIN(limit, own.resident),
           unmapped = addresses - MIN(addresses, own.mapped);
    return MIN(in_machine, MIN(in_group, unmapped));
}
