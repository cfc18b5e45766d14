/* report.h: what cinnabar-check says of a file. */
#pragma once
#include "base/macros.h"
#include "persistence/aof/aof_file.h"

/* From best to worst. */
enum health {
    HEALTH_GOOD,
    HEALTH_FOREIGN, /* Sound, but it needs something that Cinnabar lacks. */
    HEALTH_BAD,
};

PRINTF_LIKE(2, 3) void report(const char *path, const char *format, ...); /* As one line. */
bool open_or_report(struct aof_file *file, const char *path);
