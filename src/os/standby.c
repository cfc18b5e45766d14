#include "os/standby.h"

#include <semaphore.h>
#include <stdatomic.h>

#include "memory/memory.h"
#include "os/thread.h"

struct standby {
    void (*run)(void);
    sem_t call;
    atomic_bool is_called;
};

static void await_call(void *context) {
    struct standby *standby = context;
    while (sem_wait(&standby->call) != 0) continue;
    standby->run();
}

struct standby *standby_create(const char *name, void (*run)(void)) {
    struct standby *standby = NEW(struct standby, .run = run);
    sem_init(&standby->call, 0, 0);
    pthread_detach(thread_start(name, await_call, standby));
    return standby;
}

void standby_call(struct standby *standby) {
    REQUIRE(standby);
    if (!atomic_exchange(&standby->is_called, true)) sem_post(&standby->call);
}
