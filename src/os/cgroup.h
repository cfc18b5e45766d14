/* cgroup.h: the limits that control groups, of version 1 or 2, set for this process. */
#pragma once
#include <stddef.h>

/* The tightest quota of the process's group and those above it, in CPUs and rounded up. Without
 * one it is UINT_MAX. `prefix` goes before every path, and is empty except in tests. */
unsigned cgroup_cpu_quota(const char *prefix);
size_t cgroup_memory_limit(const char *prefix); /* Likewise, in bytes, or SIZE_MAX. */
