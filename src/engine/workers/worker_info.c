#include "engine/workers/worker_info.h"

#include <inttypes.h>

#include "engine/client/reactor.h"
#include "engine/stats/rate.h"
#include "engine/stats/statistics.h"

struct totals {
    int64_t rounds, busy_rounds, busy_us, reads, writes;
};

static struct totals at_reset[MAX_WORKERS]; /* Under the token. */
static struct rate round_rate, busy_rate;

static struct totals totals_of(unsigned id) {
    const struct reactor *reactor = reactor_at(id);
    struct loop_load load = loop_load(reactor->loop);
    int64_t busy_ticks = clock_ticks() - reactor->created_ticks - load.idle_ticks;
    return (struct totals){load.turns, reactor->busy_rounds, busy_ticks / clock_ticks_per_us(),
                           reactor->reads, reactor->writes};
}

static void add(struct totals *sum, struct totals more, int sign) {
    sum->rounds += sign * more.rounds;
    sum->busy_rounds += sign * more.busy_rounds;
    sum->busy_us += sign * more.busy_us;
    sum->reads += sign * more.reads;
    sum->writes += sign * more.writes;
}

/* Of the workers from `first` up to `end`. */
static struct totals since_reset(unsigned first, unsigned end) {
    struct totals sum = {0};
    for (unsigned id = first; id < end; id++) {
        add(&sum, totals_of(id), 1);
        add(&sum, at_reset[id], -1);
    }
    return sum;
}

void worker_info_sample(void) {
    struct totals sum = {0};
    for (unsigned id = 0; id < workers_count(); id++) add(&sum, totals_of(id), 1);
    rate_sample(&round_rate, sum.rounds);
    rate_sample(&busy_rate, sum.busy_us);
}

static void write_server(struct info *info) {
    info_int(info, "worker_threads", workers_count());
    info_int(info, "io_threads_active", !workers_run_alone());
}

static void write_threads(struct info *info) {
    for (unsigned id = 0; id < workers_count(); id++) {
        struct totals own = since_reset(id, id + 1);
        info_line(info, "io_thread_%u:clients=%" PRId64 ",reads=%" PRId64 ",writes=%" PRId64, id,
                  (int64_t)reactor_at(id)->client_count, own.reads, own.writes);
    }
}

/* The first worker stands for Redis's main thread, and the others for its I/O threads. */
static void write_stats(struct info *info) {
    struct totals all = since_reset(0, workers_count()), others = since_reset(1, workers_count());
    int64_t rounds_per_second = round_rate.per_second;
    info_int(info, "io_threaded_reads_processed", others.reads);
    info_int(info, "io_threaded_writes_processed", others.writes);
    info_int(info, "eventloop_cycles", all.rounds);
    info_int(info, "eventloop_cycles_with_clients_processing", all.busy_rounds);
    info_int(info, "eventloop_duration_sum", MAX(all.busy_us, 0));
    info_int(info, "eventloop_duration_cmd_sum", statistics_command_ticks() / clock_ticks_per_us());
    info_int(info, "instantaneous_eventloop_cycles_per_sec", rounds_per_second);
    info_int(info, "instantaneous_eventloop_duration_usec",
             busy_rate.per_second / MAX(rounds_per_second, 1));
}

static void reset_stats(void) {
    for (unsigned id = 0; id < workers_count(); id++) at_reset[id] = totals_of(id);
}

static void write_cpu(struct info *info) {
    struct cpu_time used = workers_first_cpu_time();
    info_line(info, "used_cpu_sys_main_thread:%.6f", (double)used.system_us / 1e6);
    info_line(info, "used_cpu_user_main_thread:%.6f", (double)used.user_us / 1e6);
}

const struct info_part worker_info[] = {
    {INFO_SERVER, write_server},
    {INFO_THREADS, write_threads},
    {INFO_STATS, write_stats, reset_stats},
    {INFO_CPU, write_cpu},
    {0},
};
