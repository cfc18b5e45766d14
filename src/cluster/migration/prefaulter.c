#include "cluster/migration/prefaulter.h"

#include <stdatomic.h>

#include "cluster/peers/agent.h"
#include "memory/pages.h"

enum { MOST_AHEAD_BYTES = 8 * 1024 * 1024 };

static struct agent agent;
static atomic_size_t ahead_bytes;

static void prefault(struct task *task) {
    while (pages_prefault(ahead_bytes)) continue;
}

/* An import that has brought little may bring no more, and gets little ahead of it. */
void prefaulter_note_import(size_t applied_bytes) {
    static struct task task = {prefault};
    ahead_bytes = MIN(applied_bytes, MOST_AHEAD_BYTES);
    if (pages_idle_bytes() < ahead_bytes) loop_post(agent.loop, &task);
}

void prefaulter_start(void) {
    agent_prepare(&agent);
    agent_start(&agent, "slot-prefault");
}
