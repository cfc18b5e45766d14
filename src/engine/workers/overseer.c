#include "engine/workers/overseer.h"

#include <unistd.h>

#include "engine/client/placement.h"
#include "engine/stats/statistics.h"
#include "engine/workers/scaling.h"
#include "os/thread.h"

enum {
    /* It looks more often while commands are slow or the server is busy, and hardly at all when
     * nothing has happened for a while. */
    ALERT_PERIOD_US = 1000,
    BUSY_PERIOD_US = 5000,
    QUIET_PERIOD_US = 10000,
    IDLE_PERIOD_MS = 100,
    MEMORY_US = 1000 * 1000,

    /* A window goes on until it has enough commands to judge by, or the workers have slack. */
    LEAST_COMMANDS = 64,
    LONGEST_WINDOW_US = 1000 * 1000,
};

static const double BUSY = 0.5, CROWDED = 0.7, UNEVEN = 1.25;

static void (*call_for_spare)(void);
static struct scaling scaling;

/* Totals so far. */
static struct sample {
    int64_t ticks, commands, cpu_us;
    struct {
        struct loop_load loop;
        int64_t client_turns;
    } reactors[MAX_WORKERS];
} window_start, now;

static void take_sample(struct sample *sample) {
    sample->ticks = clock_ticks();
    sample->commands = statistics_calls();
    for (unsigned id = 0; id < workers_count(); id++) {
        sample->reactors[id].loop = loop_load(reactor_at(id)->loop);
        sample->reactors[id].client_turns = reactor_at(id)->client_turns;
    }
}

static double busy_share(unsigned id) {
    int64_t idle = now.reactors[id].loop.idle_ticks - window_start.reactors[id].loop.idle_ticks;
    return MAX(1 - (double)idle / (double)(now.ticks - window_start.ticks), 0);
}

/* Like a load average, it goes on rising with the clients that wait once a worker is full. */
static double load_of(unsigned id) {
    int64_t rounds = now.reactors[id].loop.turns - window_start.reactors[id].loop.turns;
    int64_t turns = now.reactors[id].client_turns - window_start.reactors[id].client_turns;
    return busy_share(id) * MAX((double)turns / (double)MAX(rounds, 1), 1);
}

static double mean_of(double (*figure)(unsigned id), unsigned count) {
    double sum = 0;
    for (unsigned id = 0; id < count; id++) sum += figure(id);
    return sum / count;
}

static void even_out(unsigned count) {
    double mean = mean_of(load_of, count);
    uint64_t takers = 0;
    for (unsigned id = 0; id < count; id++) takers |= (uint64_t)(load_of(id) < mean) << id;
    for (unsigned id = 0; id < count; id++) {
        double load = load_of(id);
        bool sheds = takers && busy_share(id) > CROWDED && load > mean * UNEVEN;
        unsigned percent = sheds ? (unsigned)(100 * (load - mean) / load) : 0;
        placement_shed(reactor_at(id), MIN(percent, 50), takers);
    }
}

/* Returns whether the workers are busy. */
static bool follow_load(void) {
    unsigned count = scaling_workers(&scaling);
    struct window window = {(now.ticks - window_start.ticks) / clock_ticks_per_us(),
                            MAX(now.commands - window_start.commands, 0),
                            mean_of(busy_share, count)};
    bool is_busy = window.busy > BUSY;
    if (window.length_us < BUSY_PERIOD_US || (is_busy && window.commands < LEAST_COMMANDS * count &&
                                              window.length_us < LONGEST_WINDOW_US))
        return is_busy;
    now.cpu_us = workers_cpu_us();
    window.cpus = (double)(now.cpu_us - window_start.cpu_us) / (double)window.length_us;
    scaling_note(&scaling, window);
    if (scaling_workers(&scaling) != count) placement_use(scaling_workers(&scaling));
    if (scaling_workers(&scaling) >= count) even_out(scaling_workers(&scaling));
    window_start = now;
    return is_busy || scaling_workers(&scaling) > 1;
}

static bool relieve_stuck_workers(void) {
    bool has_any = false;
    for (unsigned id = 0; id < workers_count(); id++) {
        if (!reactor_is_stuck(reactor_at(id))) continue;
        call_for_spare();
        has_any = true;
    }
    return has_any;
}

static void oversee(void *unused) {
    int64_t stuck_us = -MEMORY_US, active_us = 0;
    take_sample(&window_start);
    for (int64_t commands = 0;; commands = now.commands) {
        int64_t now_us = clock_steady_us();
        if (relieve_stuck_workers()) stuck_us = now_us;
        take_sample(&now);
        bool is_busy = placement_follows_load() && follow_load();
        if (now.commands != commands || is_busy) active_us = now_us;
        if (now_us - stuck_us < MEMORY_US) {
            usleep(ALERT_PERIOD_US);
        } else if (now_us - active_us < MEMORY_US) {
            usleep(is_busy ? BUSY_PERIOD_US : QUIET_PERIOD_US);
        } else if (reactors_await_work(IDLE_PERIOD_MS)) {
            active_us = clock_steady_us();
        }
    }
}

void overseer_start(void (*call_spare)(void)) {
    unsigned cpus = thread_cpu_count();
    call_for_spare = call_spare;
    scaling.most = MIN(workers_count(), cpus);
    thread_start_service("overseer", oversee, NULL);
}
