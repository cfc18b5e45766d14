/* Times the engine in process, with no sockets: parsing, prefetching, locking and running.
 *
 *   engine THREADS FILL_ROUNDS FILL_TEMPLATE TEMPLATE [LOG_FILE]
 *
 * Each worker replays its own prepared input for a second. Prints the ns a command of them all. */
#include <err.h>
#include <fcntl.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>

#include "engine/admission/acl_check.h"
#include "engine/client/client.h"
#include "engine/exec/dispatch.h"
#include "engine/exec/durability.h"
#include "engine/stats/slowlog.h"
#include "engine/workers/worker_loop.h"
#include "persistence/aof/aof_writer.h"
#include "rounds.h"
#include "server/config/acl_setup.h"
#include "server/lifecycle/server.h"
#include "settings/settings.h"
#include "store/entries/reaper.h"
#include "store/locks/locks.h"

enum { PREPARED_ROUNDS = 2 * 1000 * 1000, RUN_US = 1000 * 1000, LOG_BACKLOG = 64 * 1024 };

struct driver {
    struct client client;
    struct buffer input;
    int64_t end_us, commands; /* With no end, it goes through its input once. */
};

static sem_t finished;

static void run_batch(struct driver *driver, struct slice *input) {
    struct client *client = &driver->client;
    struct worker *worker = client->worker;
    struct batch *batch = &worker->scratch->batch;
    REQUIRE(batch_parse(batch, &client->parser, *input) == RESP_COMPLETE);
    worker_prefetch(worker, 0, batch->requests, batch->count);
    for (size_t i = 0; i < batch->count; i++)
        for (enum outcome outcome;
             (outcome = dispatch(client, &batch->requests[i])) != OUTCOME_DONE;)
            REQUIRE(outcome == OUTCOME_LATER);
    reply_rewind(&client->reply, 0);
    if (durability_lag() > LOG_BACKLOG) durability_make_safe();
    *input = slice_skip(*input, (size_t)(batch->ends[batch->count - 1] - input->data));
    driver->commands += (int64_t)batch->count;
}

static void drive(struct task *task) {
    struct driver *driver = CONTAINER_OF(task, struct driver, client.task);
    driver->client.worker = driver->client.reactor->worker;
    for (struct slice input = buffer_slice(&driver->input);
         driver->end_us ? clock_steady_us() < driver->end_us : input.size > 0;) {
        if (input.size == 0) input = buffer_slice(&driver->input);
        run_batch(driver, &input);
    }
    sem_post(&finished);
}

static struct driver *driver_create(unsigned id, const char *template, int64_t rounds) {
    struct driver *driver = memory_alloc_lines(sizeof *driver);
    client_init(&driver->client, reactor_at(id));
    driver->client.task.run = drive;
    acl_begin_as_default(&driver->client);
    driver->client.parser.max_bulk_size = INT32_MAX;
    rounds_write(rounds_create(template, id), &driver->input, rounds);
    return driver;
}

static void open_log(const char *path) {
    int fd = open(path, O_WRONLY | O_CREAT | O_APPEND, 0600);
    if (fd < 0) err(2, "%s", path);
    struct db *db = db_create();
    db_take_token(db);
    db_lock_all(db);
    aof_writer_open(fd);
    db_unlock(db);
    db_destroy(db);
}

int main(int argc, char **argv) {
    if (argc != 5 && argc != 6)
        errx(2, "usage: engine THREADS FILL_ROUNDS FILL_TEMPLATE TEMPLATE [LOG_FILE]");
    unsigned threads = atoi(argv[1]);
    if (threads < 1 || threads > MAX_WORKERS) errx(2, "threads must be 1 to %d", MAX_WORKERS);
    server_register();
    acl_setup_start();
    clock_calibrate();
    slowlog_set_alarm();
    sem_init(&finished, 0, 0);
    reaper_start();
    setting_parse(settings_find(S("worker-placement")), S("even"));
    workers_start(threads);
    client_wake(&driver_create(0, argv[3], atol(argv[2]))->client);
    sem_wait(&finished);
    aof_writer_prepare();
    if (argv[5]) open_log(argv[5]);

    struct driver *drivers[MAX_WORKERS];
    for (unsigned id = 0; id < threads; id++)
        drivers[id] = driver_create(id, argv[4], PREPARED_ROUNDS);
    int64_t start_us = clock_steady_us(), commands = 0;
    for (unsigned id = 0; id < threads; id++) {
        drivers[id]->end_us = start_us + RUN_US;
        client_wake(&drivers[id]->client);
    }
    for (unsigned id = 0; id < threads; id++) sem_wait(&finished);
    for (unsigned id = 0; id < threads; id++) commands += drivers[id]->commands;
    printf("%.1f\n", 1e3 * (double)(clock_steady_us() - start_us) / (double)commands);
    return 0;
}
