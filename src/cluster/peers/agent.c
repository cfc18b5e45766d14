#include "cluster/peers/agent.h"

#include "os/thread.h"

void agent_prepare(struct agent *agent) { *agent = (struct agent){loop_create(), db_create()}; }

static void run(void *context) {
    const struct agent *agent = context;
    for (;;) loop_turn(agent->loop, -1);
}

void agent_start(struct agent *agent, const char *name) {
    pthread_detach(thread_start(name, run, agent));
}
