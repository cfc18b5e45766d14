/* MEMORY: where the memory goes. */
#include <stdio.h>

#include "cluster/cluster.h"
#include "engine/client/client_memory.h"
#include "engine/registry/command.h"
#include "memory/memory.h"
#include "scripting/functions.h"
#include "scripting/scripts.h"
#include "server/info/client_info.h"
#include "server/info/memory_info.h"
#include "server/reference/fields.h"
#include "store/databases.h"
#include "store/keyspace/census.h"

static enum status cmd_usage(struct db *db, struct args *args, struct reply *reply) {
    struct slice key = args_next(args);
    /* Each type samples in its own way, so the count is only checked. */
    while (args_take_with(args, "SAMPLES", 1))
        if (args_int(args) < 0) return ERR_SYNTAX;
    if (!args_finish(args)) return args_error(args);
    const struct entry *entry = db_inspect(db, key);
    return entry ? reply_count(reply, entry_memory(entry)) : reply_null(reply);
}

static void add_overheads(struct fields *fields, const struct memory_report *parts) {
    struct shared_output shared = client_info_shared_output();
    reply_count(field(fields, "startup.allocated"), parts->startup);
    reply_count(field(fields, "replication.backlog"), parts->of_backlog);
    /* The master keeps the stream until a replica has loaded its snapshot. */
    reply_count(field(fields, "replica.fullsync.buffer"), 0);
    reply_count(field(fields, "clients.slaves"), parts->of_replicas);
    reply_count(field(fields, "clients.normal"), parts->of_clients);
    reply_int(field(fields, "clients.normal.shared"), shared.bytes);
    reply_int(field(fields, "clients.normal.unshared"), shared.orphaned_bytes);
    reply_count(field(fields, "cluster.links"), cluster_link_memory());
    reply_count(field(fields, "aof.buffer"), parts->of_log);
    reply_count(field(fields, "lua.caches"), parts->of_scripts);
    reply_count(field(fields, "functions.caches"), parts->of_functions);
    reply_count(field(fields, "script.VMs"), scripts_totals().heap_bytes + functions_heap_bytes());
}

/* Deadlines have no table of their own, and no table is ever left half resized. */
static void add_tables(struct fields *fields, struct db *db, census_vector all,
                       const struct memory_report *parts) {
    for (size_t i = 0; i < all.count; i++) {
        char name[16];
        snprintf(name, sizeof name, "db.%d", all.items[i].db_id);
        struct fields tables = fields_begin(field(fields, name));
        reply_count(field(&tables, "overhead.hashtable.main"),
                    db_table_memory(db, all.items[i].db_id));
        reply_count(field(&tables, "overhead.hashtable.expires"), 0);
        fields_end(&tables);
    }
    reply_count(field(fields, "overhead.db.hashtable.lut"), parts->of_tables);
    reply_count(field(fields, "overhead.db.hashtable.rehashing"), 0);
    reply_count(field(fields, "overhead.total"), parts->overhead);
    reply_count(field(fields, "db.dict.rehashing.count"), 0);
}

static void add_excess(struct fields *fields, const char *ratio_name, const char *bytes_name,
                       size_t held, size_t needed) {
    reply_double(field(fields, ratio_name), ratio(held, needed));
    reply_int(field(fields, bytes_name), (int64_t)held - (int64_t)needed);
}

static void add_allocator(struct fields *fields, size_t used, size_t resident) {
    struct allocator_totals allocator = memory_allocator_totals();
    reply_count(field(fields, "allocator.allocated"), allocator.allocated);
    reply_count(field(fields, "allocator.active"), allocator.active);
    reply_count(field(fields, "allocator.resident"), allocator.resident);
    reply_count(field(fields, "allocator.muzzy"), 0); /* Freed pages are returned at once. */
    add_excess(fields, "allocator-fragmentation.ratio", "allocator-fragmentation.bytes",
               allocator.active, allocator.allocated);
    add_excess(fields, "allocator-rss.ratio", "allocator-rss.bytes", allocator.resident,
               allocator.active);
    add_excess(fields, "rss-overhead.ratio", "rss-overhead.bytes", resident, allocator.resident);
    add_excess(fields, "fragmentation", "fragmentation.bytes", resident, used);
}

static enum status cmd_stats(struct db *db, struct args *args, struct reply *reply) {
    census_vector all = census_take(db);
    size_t keys = 0, table_bytes = 0;
    for (size_t i = 0; i < all.count; i++) {
        keys += (size_t)all.items[i].figures[CENSUS_KEYS];
        table_bytes += db_table_memory(db, all.items[i].db_id);
    }
    struct memory_report parts = memory_report(table_bytes);
    size_t grown = parts.used - MIN(parts.used, parts.startup);
    struct fields fields = fields_begin(reply);
    reply_count(field(&fields, "peak.allocated"), parts.peak);
    reply_count(field(&fields, "total.allocated"), parts.used);
    add_overheads(&fields, &parts);
    add_tables(&fields, db, all, &parts);
    reply_count(field(&fields, "keys.count"), keys);
    reply_count(field(&fields, "keys.bytes-per-key"), keys ? parts.dataset / keys : 0);
    reply_count(field(&fields, "dataset.bytes"), parts.dataset);
    reply_double(field(&fields, "dataset.percentage"), 100 * ratio(parts.dataset, grown));
    reply_double(field(&fields, "peak.percentage"), 100 * ratio(parts.used, parts.peak));
    add_allocator(&fields, parts.used, parts.resident);
    VECTOR_FREE(&all);
    return fields_end(&fields);
}

static enum status cmd_purge(struct db *db, struct args *args, struct reply *reply) {
    memory_purge();
    return reply_ok(reply);
}

static enum status cmd_malloc_stats(struct db *db, struct args *args, struct reply *reply) {
    struct buffer report = {0};
    memory_describe(&report);
    return reply_report(reply, &report);
}

static void note_if_large(struct buffer *report, size_t bytes, const char *finding) {
    enum { MB = 1024 * 1024, NOTABLE_BYTES = 16 * MB, NOTABLE_PARTS = 4 };
    if (bytes > NOTABLE_BYTES && bytes > memory_used() / NOTABLE_PARTS)
        buffer_printf(report, "%zu MB %s\n", bytes / MB, finding);
}

static enum status cmd_doctor(struct db *db, struct args *args, struct reply *reply) {
    struct buffer report = {0};
    note_if_large(&report, memory_slack(),
                  "lie unused between small blocks. Compaction gives that back, unless "
                  "activedefrag is off or a snapshot is running.");
    note_if_large(&report, (size_t)client_memory_total(false),
                  "are held by clients. See tot-mem in CLIENT LIST, and maxmemory-clients.");
    note_if_large(&report, (size_t)client_memory_total(true),
                  "are held for replicas, which may be falling behind.");
    if (report.size == 0)
        buffer_printf(&report, "Neither gaps between blocks nor clients take much memory.\n");
    return reply_report(reply, &report);
}

// clang-format off
static const struct command subcommands[] = {
    {"usage", cmd_usage, .arity = -3, .flags = CMD_READONLY, .keys = {KEY_AT(2, USE_PEEK)},
     .syntax = "key [SAMPLES count]",
     .summary = "Estimates the bytes that a key and its value take."},
    {"stats", cmd_stats, .arity = 2, .flags = CMD_NEEDS_TOKEN,
     .summary = "Breaks down the memory in use."},
    {"purge", cmd_purge, .arity = 2, .summary = "Returns unused pages to the system at once."},
    {"malloc-stats", cmd_malloc_stats, .arity = 2, .summary = "Gives the allocators' own figures."},
    {"doctor", cmd_doctor, .arity = 2,
     .summary = "Points out what takes much memory besides data."},
    {0},
};

const struct command memory_commands[] = {
    {"memory", .arity = -2, .subcommands = subcommands, .summary = "Looks at the use of memory."},
    {0},
};
// clang-format on
