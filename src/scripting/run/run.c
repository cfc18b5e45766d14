#include "scripting/run/run.h"

#include "store/keyspace/lock_rules.h"

static struct run *current;

struct run *run_current(void) {
    ASSERT(thread_uses_token());
    return current;
}

void run_set_current(struct run *run) {
    ASSERT(thread_uses_token());
    current = run;
}
