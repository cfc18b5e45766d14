#include "server/admin/status.h"

#include <inttypes.h>
#include <limits.h>
#include <sys/resource.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/rng.h"
#include "base/version.h"
#include "engine/client/client_list.h"
#include "engine/client/limits.h"
#include "engine/registry/info.h"
#include "server/config/config_file.h"
#include "server/listen/listeners.h"
#include "store/entries/reaper.h"
#include "store/keyspace/census.h"
#include "store/keyspace/statistics.h"

enum { RUN_ID_DIGITS = 40, SECONDS_PER_DAY = 24 * 60 * 60, RECENT_SECONDS = 8 };

static char run_id[RUN_ID_DIGITS + 1];
static int64_t started_ms;
static size_t startup_memory;
static atomic_size_t peak_memory;
static _Atomic int64_t peak_unix_ms;

void status_note_start(void) {
    rng_secure_hex(run_id, RUN_ID_DIGITS);
    started_ms = clock_steady_ms();
    startup_memory = memory_used();
}

static size_t sample_memory(void) {
    size_t used = memory_used(), peak = peak_memory;
    while (used > peak && !atomic_compare_exchange_weak(&peak_memory, &peak, used)) continue;
    if (used > peak) peak_unix_ms = clock_unix_ms();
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
    info_line(info, "gcc_version:%d.%d.%d", __GNUC__, __GNUC_MINOR__, __GNUC_PATCHLEVEL__);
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

/* The largest buffers of any client, at one instant in each of the last few seconds. */
static struct buffer_peaks { _Atomic int64_t input, output; } recent_peaks[RECENT_SECONDS];

static void raise_peaks(struct buffer_peaks *peaks, int64_t input, int64_t output) {
    if (input > peaks->input) peaks->input = input;
    if (output > peaks->output) peaks->output = output;
}

static void measure_buffers(struct client *client, void *peaks) {
    raise_peaks(peaks, client->facts.input_capacity, client->facts.output_capacity);
}

void status_sample_clients(void) {
    static int64_t sampled_second;
    int64_t second = clock_steady_ms() / 1000;
    if (second == sampled_second) return;
    sampled_second = second;
    struct buffer_peaks *peaks = &recent_peaks[second % RECENT_SECONDS];
    peaks->input = peaks->output = 0;
    client_list_each(measure_buffers, peaks);
}

static void write_clients(struct info *info) {
    struct buffer_peaks peaks = {0};
    for (int i = 0; i < RECENT_SECONDS; i++)
        raise_peaks(&peaks, recent_peaks[i].input, recent_peaks[i].output);
    info_int(info, "connected_clients", (int64_t)client_list_count());
    info_int(info, "maxclients", limits_max_clients());
    info_int(info, "client_recent_max_input_buffer", peaks.input);
    info_int(info, "client_recent_max_output_buffer", peaks.output);
}

static void write_memory(struct info *info) {
    size_t used = sample_memory(), resident = memory_resident();
    info_bytes(info, "used_memory", used);
    info_bytes(info, "used_memory_rss", resident);
    info_bytes(info, "used_memory_peak", peak_memory);
    info_int(info, "used_memory_peak_time", peak_unix_ms / 1000);
    info_line(info, "used_memory_peak_perc:%.2f%%", 100 * (double)used / (double)peak_memory);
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
    info_int(info, "expired_keys", store_total(STORE_EXPIRED_KEYS));
    info_int(info, "expired_subkeys", store_total(STORE_EXPIRED_FIELDS));
    info_int(info, "keyspace_hits", store_total(STORE_HITS));
    info_int(info, "keyspace_misses", store_total(STORE_MISSES));
}

static void reset_store(void) {
    store_reset_total(STORE_EXPIRED_KEYS);
    store_reset_total(STORE_EXPIRED_FIELDS);
    store_reset_total(STORE_HITS);
    store_reset_total(STORE_MISSES);
}

static void write_usage(struct info *info, int whose, const char *suffix) {
    struct rusage usage;
    getrusage(whose, &usage);
    struct timeval system = usage.ru_stime, user = usage.ru_utime;
    info_line(info, "used_cpu_sys%s:%ld.%06ld", suffix, system.tv_sec, system.tv_usec);
    info_line(info, "used_cpu_user%s:%ld.%06ld", suffix, user.tv_sec, user.tv_usec);
}

static void write_cpu(struct info *info) {
    write_usage(info, RUSAGE_SELF, "");
    write_usage(info, RUSAGE_CHILDREN, "_children");
}

static void write_cluster(struct info *info) { info_int(info, "cluster_enabled", 0); }

static void write_keyspace(struct info *info) {
    census_vector all = census_take(info->db);
    for (size_t i = 0; i < all.count; i++) {
        const struct census *census = &all.items[i];
        info_line(
            info,
            "db%d:keys=%" PRId64 ",expires=%" PRId64 ",avg_ttl=%" PRId64 ",subexpiry=%" PRId64,
            census->db_id, census->figures[CENSUS_KEYS], census->figures[CENSUS_DEADLINES],
            census_mean_ttl_ms(census, db_now_ms(info->db)), census->figures[CENSUS_TIMED_HASHES]);
    }
    VECTOR_FREE(&all);
}

/* Such as "0=3,1=20,4K=1": how many keys have a length from each power of two. */
static void describe_sizes(struct buffer *out, const int64_t keys[SIZE_CLASSES]) {
    static const char *const units[] = {"", "K", "M", "G"};
    for (int i = 0; i < SIZE_CLASSES; i++) {
        int power = MAX(i - 1, 0);
        if (keys[i])
            buffer_printf(out, "%s%d%s=%" PRId64, out->size ? "," : "", i ? 1 << power % 10 : 0,
                          units[power / 10], keys[i]);
    }
}

static void write_keysizes(struct info *info) {
    static const char *const names[SIZED_TYPES] = {[TYPE_STRING] = "strings_sizes",
                                                   [TYPE_LIST] = "lists_items",
                                                   [TYPE_SET] = "sets_items",
                                                   [TYPE_ZSET] = "zsets_items",
                                                   [TYPE_HASH] = "hashes_items"};
    census_vector all = census_take(info->db);
    for (size_t i = 0; i < all.count; i++) {
        int db_id = all.items[i].db_id;
        for (int type = 0; type < SIZED_TYPES; type++) {
            struct buffer text = {0};
            describe_sizes(&text, census_sizes(&all.items[i], type));
            if (text.size)
                info_line(info, "db%d_distrib_%s:%s", db_id, names[type], buffer_text(&text));
            buffer_free(&text);
        }
    }
    VECTOR_FREE(&all);
}

const struct info_part status_info[] = {
    {INFO_SERVER, write_server},
    {INFO_CLIENTS, write_clients},
    {INFO_MEMORY, write_memory, reset_memory},
    {INFO_STATS, write_store, reset_store},
    {INFO_CPU, write_cpu},
    {INFO_CLUSTER, write_cluster},
    {INFO_KEYSPACE, write_keyspace},
    {INFO_KEYSIZES, write_keysizes},
    {0},
};

static enum status cmd_info(struct db *db, struct args *args, struct reply *reply) {
    struct info info = {.db = db};
    info_write(&info, args->words + args->next, args_left(args));
    return reply_report(reply, &info.text);
}

static enum status cmd_time(struct db *db, struct args *args, struct reply *reply) {
    int64_t now_us = clock_unix_us();
    reply_array(reply, 2);
    reply_int_string(reply, now_us / 1000000);
    return reply_int_string(reply, now_us % 1000000);
}

// clang-format off
const struct command status_commands[] = {
    {"info", cmd_info, .arity = -1, .flags = CMD_ANY_STATE | CMD_NEEDS_TOKEN, .acl = ACL_DANGEROUS,
     .syntax = "[section ...]", .summary = "Reports the server's state and counters."},
    {"time", cmd_time, .arity = 1, .flags = CMD_ANY_STATE | CMD_FAST | CMD_HAS_INVERSES,
     .summary = "Tells the server's Unix time, as seconds and microseconds."},
    {0},
};
// clang-format on
