#include "scripting/run/run.h"

static _Thread_local struct run *current;

struct run *run_current(void) {
    return current;
}
void run_set_current(struct run *run) { current = run; }
