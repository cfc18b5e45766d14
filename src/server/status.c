#include "server/status.h"

#include <inttypes.h>
#include <limits.h>
#include <sys/resource.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/rng.h"
#include "base/version.h"
#include "engine/info.h"
#include "engine/limits.h"
#include "engine/roster.h"
#include "server/config_file.h"
#include "server/listeners.h"
#include "store/databases.h"
#include "store/reaper.h"
#include "store/statistics.h"

enum { RUN_ID_DIGITS = 40, SECONDS_PER_DAY = 24 * 60 * 60 };

static char run_id[RUN_ID_DIGITS + 1];
static int64_t started_ms;
static size_t startup_memory;
static atomic_size_t peak_memory;

void status_note_start(void) {
    rng_secure_hex(run_id, RUN_ID_DIGITS);
    started_ms = clock_steady_ms();
    startup_memory = memory_used();
}

static size_t sample_memory(void) {
    size_t used = memory_used(), peak = peak_memory;
    while (used > peak && !atomic_compare_exchange_weak(&peak_memory, &peak, used)) continue;
    return used;
}

void status_sample_memory(void) { sample_memory(); }
size_t status_peak_memory(void) { return peak_memory; }
size_t status_startup_memory(void) { return startup_memory; }

static void write_server(struct info *info) {
    struct utsname system;
    uname(&system);
    char executable[PATH_MAX] = "";
    (void)!readlink("/proc/self/exe", executable, sizeof executable - 1);
    int64_t uptime_seconds = (clock_steady_ms() - started_ms) / 1000;

    info_line(info, "redis_version:" REDIS_COMPATIBLE_VERSION);
    info_line(info, "server_name:cinnabar");
    info_line(info, "cinnabar_version:" CINNABAR_VERSION);
    info_line(info, "redis_mode:standalone");
    info_line(info, "os:%s %s %s", system.sysname, system.release, system.machine);
    info_int(info, "arch_bits", sizeof(void *) * CHAR_BIT);
    info_line(info, "multiplexing_api:epoll");
    info_int(info, "process_id", getpid());
    info_line(info, "run_id:%s", run_id);
    info_int(info, "tcp_port", listeners_port());
    info_int(info, "server_time_usec", clock_unix_us());
    info_int(info, "uptime_in_seconds", uptime_seconds);
    info_int(info, "uptime_in_days", uptime_seconds / SECONDS_PER_DAY);
    info_int(info, "worker_threads", workers_count());
    info_line(info, "executable:%s", executable);
    info_line(info, "config_file:%s", config_file_path());
}

static void write_clients(struct info *info) {
    info_int(info, "connected_clients", (int64_t)roster_count());
    info_int(info, "maxclients", limits.max_clients);
}

static void write_memory(struct info *info) {
    size_t used = sample_memory(), resident = memory_resident();
    info_bytes(info, "used_memory", used);
    info_bytes(info, "used_memory_rss", resident);
    info_bytes(info, "used_memory_peak", peak_memory);
    info_int(info, "used_memory_startup", (int64_t)startup_memory);
    info_bytes(info, "total_system_memory", (size_t)(sysconf(_SC_PHYS_PAGES) * getpagesize()));
    info_line(info, "mem_fragmentation_ratio:%.2f", (double)resident / (double)used);
    info_int(info, "mem_fragmentation_bytes", (int64_t)resident - (int64_t)used);
    info_line(info, "mem_allocator:%s", memory_allocator_name());
    info_int(info, "lazyfree_pending_objects", reaper_pending_objects());
    info_int(info, "lazyfreed_objects", reaper_freed_objects());
}

static void reset_memory(void) {
    peak_memory = 0;
    reaper_reset_statistics();
}

static void write_store(struct info *info) {
    info_int(info, "expired_keys", counter_read(&store_statistics.expired_keys));
    info_int(info, "expired_subkeys", counter_read(&store_statistics.expired_fields));
    info_int(info, "keyspace_hits", counter_read(&store_statistics.hits));
    info_int(info, "keyspace_misses", counter_read(&store_statistics.misses));
}

static void reset_store(void) {
    counter_reset(&store_statistics.expired_keys);
    counter_reset(&store_statistics.expired_fields);
    counter_reset(&store_statistics.hits);
    counter_reset(&store_statistics.misses);
}

static void write_cpu(struct info *info) {
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    info_line(info, "used_cpu_sys:%ld.%06ld", usage.ru_stime.tv_sec, usage.ru_stime.tv_usec);
    info_line(info, "used_cpu_user:%ld.%06ld", usage.ru_utime.tv_sec, usage.ru_utime.tv_usec);
}

static void write_cluster(struct info *info) { info_int(info, "cluster_enabled", 0); }

static void write_keyspace(struct info *info) {
    for (int index = 0, count = db_indexes_in_use(info->db); index < count; index++) {
        struct db_totals totals = db_totals(info->db, index);
        if (totals.keys)
            info_line(info, "db%d:keys=%zu,expires=%zu,avg_ttl=%" PRId64 ",subexpiry=%zu", index,
                      totals.keys, totals.deadlines, totals.mean_ttl_ms, totals.timed_hashes);
    }
}

const struct info_part status_info[] = {
    {INFO_SERVER, write_server},
    {INFO_CLIENTS, write_clients},
    {INFO_MEMORY, write_memory, reset_memory},
    {INFO_STATS, write_store, reset_store},
    {INFO_CPU, write_cpu},
    {INFO_CLUSTER, write_cluster},
    {INFO_KEYSPACE, write_keyspace},
    {0},
};

static enum status cmd_info(struct db *db, struct args *args, struct reply *reply) {
    struct info info = {.db = db};
    info_write(&info, args->words + args->next, args_left(args));
    reply_verbatim(reply, "txt", buffer_slice(&info.text));
    buffer_free(&info.text);
    return STATUS_OK;
}

static enum status cmd_time(struct db *db, struct args *args, struct reply *reply) {
    int64_t now_us = clock_unix_us();
    reply_array(reply, 2);
    reply_int_string(reply, now_us / 1000000);
    return reply_int_string(reply, now_us % 1000000);
}

// clang-format off
const struct command status_commands[] = {
    {"info", cmd_info, .arity = -1, .flags = CMD_ANY_STATE | CMD_ROAMS, .acl = ACL_DANGEROUS,
     .syntax = "[section ...]", .summary = "Reports the server's state and counters."},
    {"time", cmd_time, .arity = 1, .flags = CMD_ANY_STATE | CMD_FAST,
     .summary = "Tells the server's Unix time, as seconds and microseconds."},
    {0},
};
// clang-format on
