/* headroom.h: how much more memory this process could take before the kernel would kill it. */
#pragma once
#include <stddef.h>

size_t
headroom_bytes(void); /* By the machine's available memory, any cgroup's limit and ulimit -v. */
