/* snapshot_check.h: verifies and summarises the snapshot that a file starts with. */
#pragma once
#include "check/report.h"

enum health check_snapshot(const struct aof_file *file, size_t *end); /* `end` is set unless bad. */
