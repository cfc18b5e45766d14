/* targets.h: checks, and perhaps repairs, what the user named: a file, a manifest or a folder. */
#pragma once
#include <stdint.h>

#include "check/report.h"

struct check_options {
    enum { FIX_NEVER, FIX_IF_CONFIRMED, FIX_ALWAYS } fix;
    int64_t last_second; /* A log's later writes are dropped. INT64_MAX keeps them all. */
};

/* Returns the worst health that it found and did not repair. */
enum health check_target(const char *path, const struct check_options *options);
enum health check_snapshot_file(const char *path); /* Whatever follows the snapshot is ignored. */
