#include "server/admin/memory_breakdown.h"

#include <stdio.h>
#include <unistd.h>

#include "engine/client/client_list.h"
#include "engine/client/client_memory.h"
#include "memory/pages.h"
#include "persistence/aof/aof_writer.h"
#include "replication/state/backlog.h"
#include "scripting/functions.h"
#include "scripting/scripts.h"
#include "server/admin/status.h"
#include "store/databases.h"
#include "store/keyspace/census.h"

#ifdef USE_JEMALLOC
#include <jemalloc/jemalloc.h>

static size_t statistic(const char *name) {
    size_t value = 0;
    mallctl(name, &value, &(size_t){sizeof value}, NULL, 0);
    return value;
}

static struct allocator_memory measure_allocator(void) {
    char muzzy_pages[48];
    snprintf(muzzy_pages, sizeof muzzy_pages, "stats.arenas.%d.pmuzzy", MALLCTL_ARENAS_ALL);
    mallctl("epoch", NULL, NULL, &(uint64_t){1}, sizeof(uint64_t)); /* Refreshes the statistics. */
    size_t slab = pages_taken_bytes(), slack = memory_slack();
    return (struct allocator_memory){
        .allocated = statistic("stats.allocated") + slab - MIN(slack, slab),
        .active = statistic("stats.active") + slab,
        .resident = statistic("stats.resident") + slab + pages_idle_bytes(),
        .muzzy = statistic(muzzy_pages) * (size_t)getpagesize()};
}
#else
/* A sanitizer's malloc keeps no such figures, so the process's stand in. */
static struct allocator_memory measure_allocator(void) {
    size_t resident = memory_resident();
    return (struct allocator_memory){memory_used(), resident, resident};
}
#endif

static void add_output(struct client *client, void *context) {
    struct memory_breakdown *breakdown = context;
    if (client->facts.flags & CLIENT_REPLICA) return;
    breakdown->shared_output += (size_t)client->facts.shared_size;
    breakdown->orphaned_output += (size_t)client->facts.orphaned_size;
    client_review_shared_output(client);
}

static void add_databases(struct memory_breakdown *breakdown, struct db *db) {
    census_vector all = census_take(db);
    for (size_t i = 0; i < all.count; i++) {
        int db_id = all.items[i].db_id;
        struct database_memory database = {db_id, db_table_memory(db, db_id)};
        VECTOR_PUSH(&breakdown->databases, database);
        breakdown->tables += database.table;
        breakdown->keys += (size_t)all.items[i].figures[CENSUS_KEYS];
    }
    VECTOR_FREE(&all);
}

struct memory_breakdown memory_breakdown_take(struct db *db) {
    struct script_totals scripts = scripts_totals();
    struct memory_breakdown parts = {.used = memory_used(),
                                     .startup = status_startup_memory(),
                                     .backlog = backlog_totals().in_memory,
                                     .replicas = (size_t)client_memory_total(true),
                                     .clients = (size_t)client_memory_total(false),
                                     .log_buffer = aof_writer_status().buffered_bytes,
                                     .scripts = scripts.bytes,
                                     .functions = functions_bytes(),
                                     .lua_heaps = scripts.heap_bytes + functions_heap_bytes(),
                                     .allocator = measure_allocator()};
    add_databases(&parts, db);
    client_list_each(add_output, &parts);
    size_t overhead = parts.startup + parts.backlog + parts.replicas + parts.clients +
                      parts.log_buffer + parts.scripts + parts.functions + parts.tables;
    parts.overhead = MIN(overhead, parts.used); /* The parts were read at different instants. */
    parts.dataset = parts.used - parts.overhead;
    return parts;
}

void memory_breakdown_free(struct memory_breakdown *breakdown) {
    VECTOR_FREE(&breakdown->databases);
}
