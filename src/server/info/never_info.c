/* Redis's counts of things that never happen here. Monitors expect them, and 0 is their true value.
 */
#include "engine/registry/info.h"

static void write_zeros(struct info *info, struct slice names) {
    while (names.size) {
        struct slice name = slice_split(&names, ' ');
        info_line(info, "%.*s:0", SLICE_ARGS(name));
    }
}

/* No table is kept twice while it grows, the stream waits at the master during a sync, and freed
 * pages are returned at once. */
static void write_memory(struct info *info) {
    write_zeros(info, S("mem_overhead_db_hashtable_rehashing mem_replica_full_sync_buffer "
                        "allocator_muzzy"));
}

/* Nothing forks. */
static void write_persistence(struct info *info) {
    write_zeros(info, S("current_cow_peak current_cow_size current_cow_size_age rdb_last_cow_size "
                        "aof_last_cow_size module_fork_in_progress module_fork_last_cow_size"));
}

static void write_stats(struct info *info) { write_zeros(info, S("total_forks latest_fork_usec")); }

const struct info_part never_info[] = {
    {INFO_MEMORY, write_memory},
    {INFO_PERSISTENCE, write_persistence},
    {INFO_STATS, write_stats},
    {0},
};
