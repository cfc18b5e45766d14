/* MEMORY: where the memory goes. */
#include <stdio.h>

#include "engine/client/client_memory.h"
#include "engine/registry/command.h"
#include "memory/memory.h"
#include "server/admin/status.h"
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

struct figures {
    struct reply *reply;
    size_t count;
};

static struct reply *figure(struct figures *figures, const char *name) {
    figures->count++;
    reply_text(figures->reply, name);
    return figures->reply;
}

static double ratio(size_t part, size_t whole) { return (double)part / (double)MAX(whole, 1); }

static enum status cmd_stats(struct db *db, struct args *args, struct reply *reply) {
    size_t used = memory_used(), resident = memory_resident(), startup = status_startup_memory();
    size_t peak = MAX(status_peak_memory(), used), grown = used - MIN(used, startup);
    size_t replicas = (size_t)client_memory_total(true),
           others = (size_t)client_memory_total(false);
    size_t mark = reply_mark(reply), overhead = startup + replicas + others, keys = 0;
    struct figures figures = {reply};

    reply_count(figure(&figures, "peak.allocated"), peak);
    reply_count(figure(&figures, "total.allocated"), used);
    reply_count(figure(&figures, "startup.allocated"), startup);
    reply_count(figure(&figures, "clients.slaves"), replicas);
    reply_count(figure(&figures, "clients.normal"), others);
    census_vector all = census_take(db);
    for (size_t i = 0; i < all.count; i++) {
        int db_id = all.items[i].db_id;
        size_t table_bytes = db_table_memory(db, db_id);
        keys += (size_t)all.items[i].figures[CENSUS_KEYS];
        overhead += table_bytes;
        char name[16];
        snprintf(name, sizeof name, "db.%d", db_id);
        reply_map(figure(&figures, name), 2);
        reply_text(reply, "overhead.hashtable.main");
        reply_count(reply, table_bytes);
        reply_text(reply, "overhead.hashtable.expires");
        reply_count(reply, 0); /* Deadlines have no table of their own. */
    }
    VECTOR_FREE(&all);
    size_t dataset = used - MIN(used, overhead);
    reply_count(figure(&figures, "overhead.total"), overhead);
    reply_count(figure(&figures, "keys.count"), keys);
    reply_count(figure(&figures, "keys.bytes-per-key"), keys ? grown / keys : 0);
    reply_count(figure(&figures, "dataset.bytes"), dataset);
    reply_double(figure(&figures, "dataset.percentage"), 100 * ratio(dataset, grown));
    reply_double(figure(&figures, "peak.percentage"), 100 * ratio(used, peak));
    reply_count(figure(&figures, "allocator-fragmentation.bytes"), memory_slack());
    reply_double(figure(&figures, "fragmentation"), ratio(resident, used));
    reply_int(figure(&figures, "fragmentation.bytes"), (int64_t)resident - (int64_t)used);
    return reply_map_at(reply, mark, figures.count);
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
     .syntax = "key [SAMPLES count]", .summary = "Estimates the bytes that a key and its value take."},
    {"stats", cmd_stats, .arity = 2, .flags = CMD_NEEDS_TOKEN,
     .summary = "Breaks down the memory in use."},
    {"purge", cmd_purge, .arity = 2, .summary = "Returns unused pages to the system at once."},
    {"malloc-stats", cmd_malloc_stats, .arity = 2, .summary = "Gives the allocators' own figures."},
    {"doctor", cmd_doctor, .arity = 2, .summary = "Points out what takes much memory besides data."},
    {0},
};

const struct command memory_commands[] = {
    {"memory", .arity = -2, .subcommands = subcommands, .summary = "Looks at the use of memory."},
    {0},
};
// clang-format on
