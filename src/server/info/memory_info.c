#include "server/info/memory_info.h"

#include <stdatomic.h>
#include <unistd.h>

#include "base/clock.h"
#include "engine/client/client_memory.h"
#include "engine/registry/info.h"
#include "memory/memory.h"
#include "persistence/aof/aof_writer.h"
#include "replication/state/backlog.h"
#include "scripting/functions.h"
#include "scripting/scripts.h"
#include "store/entries/reaper.h"
#include "store/reclaim/survey.h"

static size_t startup_memory;
static atomic_size_t peak_memory;
static _Atomic int64_t peak_unix_ms;

void memory_info_note_start(void) { startup_memory = memory_used(); }

static size_t sample_memory(void) {
    size_t used = memory_used(), peak = peak_memory;
    while (used > peak && !atomic_compare_exchange_weak(&peak_memory, &peak, used)) continue;
    if (used > peak) peak_unix_ms = clock_unix_ms();
    return used;
}

void memory_info_sample(void) { sample_memory(); }

struct memory_report memory_report(size_t table_bytes) {
    struct memory_report report = {
        .used = sample_memory(),
        .startup = startup_memory,
        .resident = memory_resident(),
        .of_clients = (size_t)client_memory_total(false),
        .of_replicas = (size_t)client_memory_total(true),
        .of_backlog = backlog_totals().in_memory,
        .of_log = aof_writer_status().buffered_bytes,
        .of_scripts = scripts_totals().bytes,
        .of_functions = functions_bytes(),
        .of_tables = table_bytes,
    };
    size_t peak = peak_memory;
    size_t overhead = report.startup + report.of_clients + report.of_replicas + report.of_backlog +
                      report.of_log + report.of_scripts + report.of_functions + report.of_tables;
    report.peak = MAX(peak, report.used);
    report.overhead = MIN(overhead, report.used);
    report.dataset = report.used - report.overhead;
    return report;
}

static void write_excess(struct info *info, const char *name, size_t larger, size_t smaller) {
    info_line(info, "%s_ratio:%.2f", name, ratio(larger, smaller));
    info_line(info, "%s_bytes:%zd", name, (ssize_t)(larger - smaller));
}

static void write_memory(struct info *info) {
    struct memory_report report = memory_report(survey_table_bytes());
    struct allocator_totals allocator = memory_allocator_totals();
    size_t grown = report.used - MIN(report.used, report.startup);
    info_bytes(info, "used_memory", report.used);
    info_bytes(info, "used_memory_rss", report.resident);
    info_bytes(info, "used_memory_peak", report.peak);
    info_int(info, "used_memory_peak_time", peak_unix_ms / 1000);
    info_line(info, "used_memory_peak_perc:%.2f%%", 100 * ratio(report.used, report.peak));
    info_int(info, "used_memory_overhead", (int64_t)report.overhead);
    info_int(info, "used_memory_startup", (int64_t)report.startup);
    info_int(info, "used_memory_dataset", (int64_t)report.dataset);
    info_line(info, "used_memory_dataset_perc:%.2f%%", 100 * ratio(report.dataset, grown));
    info_bytes(info, "total_system_memory", (size_t)(sysconf(_SC_PHYS_PAGES) * getpagesize()));
    info_int(info, "allocator_allocated", (int64_t)allocator.allocated);
    info_int(info, "allocator_active", (int64_t)allocator.active);
    info_int(info, "allocator_resident", (int64_t)allocator.resident);
    write_excess(info, "allocator_frag", allocator.active, allocator.allocated);
    write_excess(info, "allocator_rss", allocator.resident, allocator.active);
    write_excess(info, "rss_overhead", report.resident, allocator.resident);
    write_excess(info, "mem_fragmentation", report.resident, report.used);
    info_int(info, "mem_replication_backlog", (int64_t)report.of_backlog);
    info_int(info, "mem_total_replication_buffers", (int64_t)report.of_backlog);
    info_int(info, "mem_aof_buffer", (int64_t)report.of_log);
    info_line(info, "mem_allocator:%s", memory_allocator_name());
    info_int(info, "lazyfree_pending_objects", reaper_pending_objects());
    info_int(info, "lazyfreed_objects", reaper_freed_objects());
}

static void reset_memory(void) {
    peak_memory = 0;
    reaper_reset_statistics();
}

const struct info_part memory_info[] = {{INFO_MEMORY, write_memory, reset_memory}, {0}};
