#include "server/info/status.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/rng.h"
#include "base/version.h"
#include "engine/registry/command.h"
#include "engine/registry/info.h"
#include "server/config/config_file.h"
#include "server/listen/listeners.h"
#include "server/process/alias.h"
#include "settings/settings.h"
#include "sync/mutex.h"

enum { RUN_ID_DIGITS = 40, SECONDS_PER_DAY = 24 * 60 * 60, LRU_CLOCK_BITS = 24 };

static char run_id[RUN_ID_DIGITS + 1];
static int64_t started_ms;

void status_note_start(void) {
    rng_secure_hex(run_id, RUN_ID_DIGITS);
    started_ms = clock_steady_ms();
}

int64_t status_lru_clock(int64_t unix_ms) { return unix_ms / 1000 % (1 << LRU_CLOCK_BITS); }

/* HELLO reads this setting with no shard, so it has a lock of its own. */
static struct mutex zone_mutex = MUTEX(RANK_LEAF);
static struct zone zone;

struct zone status_zone(void) {
    mutex_lock(&zone_mutex);
    struct zone copy = zone;
    mutex_unlock(&zone_mutex);
    return copy;
}

static const char *parse_zone(struct slice name) {
    if (name.size >= sizeof zone.name) return "argument is longer than 255 bytes";
    mutex_lock(&zone_mutex);
    snprintf(zone.name, sizeof zone.name, "%.*s", SLICE_ARGS(name));
    mutex_unlock(&zone_mutex);
    return NULL;
}

static void format_zone(struct buffer *out) { buffer_printf(out, "%s", status_zone().name); }

const struct setting status_settings[] = {
    {"availability-zone", SETTING_CUSTOM, .parse = parse_zone, .format = format_zone,
     .summary = "A name that INFO and HELLO show, by which clients choose a nearby replica."},
    {0},
};

static void write_server(struct info *info) {
    struct utsname system;
    uname(&system);
    char executable[PATH_MAX] = "";
    (void)!readlink("/proc/self/exe", executable, sizeof executable - 1);
    int64_t uptime_seconds = (clock_steady_ms() - started_ms) / 1000;

    info_line(info, "redis_version:" REDIS_COMPATIBLE_VERSION);
    info_line(info,
              "redis_git_sha1:00000000"); /* As Redis says when built outside its repository. */
    info_int(info, "redis_git_dirty", 0);
    info_line(info, "redis_build_id:%016" PRIx64, alias_build_id());
    info_line(info, "server_name:cinnabar");
    info_line(info, "cinnabar_version:" CINNABAR_VERSION);
    if (alias_is_valkey()) info_line(info, "valkey_version:" VALKEY_COMPATIBLE_VERSION);
    const char *mode = keys_have_slots ? "cluster" : "standalone";
    info_line(info, "redis_mode:%s", mode);
    info_line(info, "server_mode:%s", mode);
    info_line(info, "os:%s %s %s", system.sysname, system.release, system.machine);
    info_int(info, "arch_bits", sizeof(void *) * CHAR_BIT);
    info_line(info, "monotonic_clock:POSIX clock_gettime");
    info_line(info, "multiplexing_api:epoll");
    info_line(info, "atomicvar_api:c11-builtin");
    info_line(info, "gcc_version:%d.%d.%d", __GNUC__, __GNUC_MINOR__, __GNUC_PATCHLEVEL__);
    info_int(info, "process_id", getpid());
    info_line(info, "run_id:%s", run_id);
    info_int(info, "tcp_port", listeners_port());
    info_int(info, "server_time_usec", clock_unix_us());
    info_int(info, "uptime_in_seconds", uptime_seconds);
    info_int(info, "uptime_in_days", uptime_seconds / SECONDS_PER_DAY);
    info_int(info, "hz", 1000 / CHORE_PERIOD_MS);
    info_int(info, "configured_hz", *settings_find(S("hz"))->number);
    info_int(info, "lru_clock", status_lru_clock(clock_unix_ms()));
    info_line(info, "executable:%s", executable);
    info_line(info, "config_file:%s", config_file_path());
    info_line(info, "availability_zone:%s", status_zone().name);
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

const struct info_part status_info[] = {{INFO_SERVER, write_server}, {INFO_CPU, write_cpu}, {0}};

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
