/* affinity.h: sets of CPUs, and which of them this process's threads may run on. */
#pragma once
#include <sched.h>
#include <stdbool.h>

#include "base/slice.h"

struct cpus {
    cpu_set_t sets[8]; /* One has room for 1,024 CPUs, and a kernel may be built for 8,192. */
};

/* Reads a list as taskset does, such as "0,2-3,8-15:2". */
bool affinity_parse(struct slice list, struct cpus *cpus);

struct cpus affinity_of_caller(void);
int affinity_pin(pid_t thread, const struct cpus *cpus); /* 0 is the caller. Returns 0 or errno. */

/* Visits every thread of the process. One that has just started still has its creator's name. */
void affinity_each_thread(void (*visit)(pid_t thread, struct slice name));
