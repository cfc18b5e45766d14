#include "engine/exec/replayer.h"

#include "base/clock.h"
#include "engine/client/reactor.h"

static void do_nothing(struct task *task) {}

struct client *replayer_create(void) {
    struct client *replayer = memory_alloc_lines(sizeof *replayer);
    client_init(replayer, reactor_create());
    replayer->worker = replayer->reactor->worker;
    replayer->worker->scratch->batch.is_logged = true;
    replayer->flags = CLIENT_REPLAYING;
    replayer->task.run = do_nothing;
    return replayer;
}

void replayer_destroy(struct client *replayer) {
    loop_cancel_task(replayer->reactor->loop, &replayer->task);
    reactor_destroy(replayer->reactor);
    buffer_free(&replayer->reply.bytes);
    memory_free(replayer);
}

void replayer_prefetch(struct client *replayer) {
    struct worker *worker = replayer->worker;
    struct batch *batch = &worker->scratch->batch;
    for (size_t done = 0; done < batch->count;)
        done +=
            worker_prefetch(worker, replayer->db_id, batch->requests + done, batch->count - done);
    worker->ticks = clock_ticks();
}
