#include "engine/admission/memory_limit.h"

#include <sched.h>

#include "engine/admission/gates.h"
#include "engine/client/client.h"
#include "engine/client/client_memory.h"
#include "engine/client/inbox.h"
#include "engine/registry/info.h"
#include "settings/settings.h"
#include "store/entries/key_usage.h"
#include "store/entries/reaper.h"
#include "store/keyspace/statistics.h"
#include "store/reclaim/compactor.h"
#include "store/reclaim/eviction.h"

enum {
    MAY_GROW = CMD_DENY_OOM | CMD_RUNS_QUEUE | CMD_MAY_REPLICATE,
    BUFFER_PARTS = 8, /* Clients' buffers displace keys from at most this part of the limit. */
    USUAL_TENACITY = 10,
    FULL_TENACITY = 100,
    US_PER_TENACITY = 50,
    TENACITY_PER_DOUBLING = 5,
};

static _Atomic int64_t tenacity = USUAL_TENACITY;

/* The lowest memory use that eviction has reached so far. When the limit is far below the memory in
 * use, a write waits only to get back under this, so it pays for what was added and not for the
 * whole excess. */
static atomic_size_t low_water = SIZE_MAX;
static atomic_bool is_unfinished; /* The latest attempt to evict left some of the excess. */
static _Atomic int64_t in_excess_since_ms, earlier_excess_ms;

/* Evicting for the sake of buffers would let a few slow readers empty a cache. */
static int64_t ignored_buffer_bytes(void) {
    int64_t surplus = client_memory_total(false) - max_memory / BUFFER_PARTS;
    return surplus > 0 && eviction_policy != EVICT_NOTHING ? surplus : 0;
}

static size_t counted_bytes(void) {
    int64_t counted = (int64_t)memory_used_roughly() - memory_exempted() - ignored_buffer_bytes();
    return (size_t)MAX(counted, 0);
}

static size_t excess_bytes(void) {
    size_t counted = counted_bytes(), limit = (size_t)max_memory;
    return limit && counted > limit ? counted - limit : 0;
}

static int64_t slice_ticks(void) {
    int64_t level = tenacity, doublings = MAX(level - USUAL_TENACITY, 0) / TENACITY_PER_DOUBLING;
    if (level == FULL_TENACITY) return INT64_MAX;
    return (MIN(level, USUAL_TENACITY) * US_PER_TENACITY << doublings) * clock_ticks_per_us();
}

enum progress {
    MADE_ROOM,
    UNFINISHED, /* Memory is being freed, and there is more to free. */
    LOCKED_OUT, /* Shards are in use, so it is unknown whether any key can be evicted. */
    OUT_OF_KEYS,
};

static bool is_final(enum progress progress) {
    return progress == MADE_ROOM || progress == OUT_OF_KEYS;
}

/* Frees only the excess that there is now. Notifying clients of evictions takes memory too, and
 * chasing that could go on for ever. While the reaper has memory to free, nothing is evicted. */
static enum progress evict_for_a_slice(struct db *db, size_t excess, bool awaits_reaper) {
    int64_t start = clock_ticks(), now_ms = clock_unix_ms();
    for (size_t freed = 0; freed < excess && excess_bytes();) {
        if (!reaper_pending_objects()) {
            enum eviction_result result = eviction_evict_one(db, now_ms, &freed);
            if (result == EVICTION_EXHAUSTED) return OUT_OF_KEYS;
            if (result == EVICTION_LATER) return freed ? UNFINISHED : LOCKED_OUT;
        } else if (awaits_reaper) {
            sched_yield();
        } else {
            return UNFINISHED;
        }
        if (freed < excess && clock_ticks() - start >= slice_ticks()) return UNFINISHED;
    }
    return MADE_ROOM;
}

static void set_gate(bool closed) {
    if (closed == gate_is_closed(GATE_MEMORY)) return;
    if (closed) gate_close(GATE_MEMORY, "OOM command not allowed when used memory > 'maxmemory'.");
    /* CONFIG SET may have removed the limit while we were closing the gate. */
    if (!closed || !max_memory) gate_open(GATE_MEMORY);
}

static enum progress enforce(struct db *db, bool awaits_reaper) {
    ASSERT(!thread_holds_a_shard());
    size_t excess = excess_bytes();
    enum progress progress = MADE_ROOM;
    if (excess && eviction_is_held())
        low_water = SIZE_MAX;
    else if (excess)
        progress = evict_for_a_slice(db, excess, awaits_reaper);
    if (is_final(progress)) set_gate(progress == OUT_OF_KEYS);
    if (is_unfinished == is_final(progress)) is_unfinished = !is_final(progress);
    return progress;
}

/* Whether eviction, though unfinished, has made up for every write so far. */
static bool has_kept_up(void) {
    size_t counted = counted_bytes();
    if (counted > low_water) return false;
    low_water = MAX(counted, (size_t)max_memory);
    return true;
}

/* A read evicts the small excess that the last write left. It does not when eviction is far behind,
 * has run out of keys or is held. */
static bool spares_reads(void) {
    return is_unfinished || gate_is_closed(GATE_MEMORY) || eviction_is_held();
}

static NOT_INLINE bool make_room(struct client *client, unsigned flags) {
    if ((flags & CMD_READONLY && spares_reads()) || gate_is_closed(GATE_BUSY)) return true;
    if (LIKELY(!excess_bytes() && !gate_is_closed(GATE_MEMORY))) return true;
    bool may_wait = flags & MAY_GROW && !(client->flags & CLIENT_REPLAYING);
    enum progress progress = enforce(client_db(client), may_wait);
    inbox_drain(client); /* It hears of the evictions before the reply that shows them. */
    client->worker->ticks = clock_ticks(); /* The time is not the command's own. */
    if (progress == MADE_ROOM && low_water != (size_t)max_memory && !eviction_is_held())
        low_water = (size_t)max_memory;
    if (is_final(progress) || !may_wait) return true;
    bool can_evict = eviction_policy != EVICT_NOTHING && !gate_is_closed(GATE_MEMORY);
    return progress == UNFINISHED && can_evict && has_kept_up();
}

bool memory_limit_admits(struct client *client, unsigned flags) {
    return LIKELY(!max_memory) || make_room(client, flags);
}

static int64_t current_excess_ms(void) {
    int64_t since_ms = in_excess_since_ms;
    return since_ms ? clock_steady_ms() - since_ms : 0;
}

static void time_excess(bool is_in_excess) {
    if (is_in_excess == (in_excess_since_ms != 0)) return;
    earlier_excess_ms += current_excess_ms();
    in_excess_since_ms = is_in_excess ? clock_steady_ms() : 0;
}

bool memory_limit_enforce(struct db *db) {
    if (gate_is_closed(GATE_BUSY)) return false;
    enum progress progress = enforce(db, false);
    time_excess(progress != MADE_ROOM);
    return !is_final(progress);
}

/* Settings and figures */

static const char *start_afresh(void) {
    low_water = SIZE_MAX;
    gate_open(GATE_MEMORY);
    return NULL;
}

static const char *const policy_names[] = {
    [EVICT_VOLATILE_LRU] = "volatile-lru",
    [EVICT_VOLATILE_LFU] = "volatile-lfu",
    [EVICT_VOLATILE_RANDOM] = "volatile-random",
    [EVICT_VOLATILE_TTL] = "volatile-ttl",
    [EVICT_VOLATILE_LRM] = "volatile-lrm",
    [EVICT_ALL_LRU] = "allkeys-lru",
    [EVICT_ALL_LFU] = "allkeys-lfu",
    [EVICT_ALL_RANDOM] = "allkeys-random",
    [EVICT_ALL_LRM] = "allkeys-lrm",
    [EVICT_NOTHING] = "noeviction",
    NULL,
};

const struct setting memory_limit_settings[] = {
    {"maxmemory", SETTING_BYTES, &max_memory, 0, INT64_MAX, .apply = start_afresh,
     .summary = "Past this much memory, keys are evicted or writes refused. 0 sets no limit."},
    {"maxmemory-policy", SETTING_CHOICE, &eviction_policy, .choices = policy_names,
     .apply = start_afresh, .summary = "Which keys are evicted at the limit, if any."},
    {"maxmemory-eviction-tenacity", SETTING_INT, &tenacity, 0, FULL_TENACITY,
     .summary =
         "How long eviction may run at a stretch: 10 is half a millisecond, 100 has no end."},
    {0},
};

static void write_memory(struct info *info) {
    info_bytes(info, "maxmemory", (size_t)max_memory);
    info_line(info, "maxmemory_policy:%s", policy_names[eviction_policy]);
    info_int(info, "mem_not_counted_for_evict",
             memory_exempted() + (max_memory ? ignored_buffer_bytes() : 0));
    info_int(info, "active_defrag_running", compactor_is_running());
}

static void write_stats(struct info *info) {
    info_int(info, "evicted_keys", store_total(STORE_EVICTED_KEYS));
    info_int(info, "total_eviction_exceeded_time", earlier_excess_ms + current_excess_ms());
    info_int(info, "current_eviction_exceeded_time", current_excess_ms());
    info_int(info, "active_defrag_hits", compactor_total(MOVED_BLOCKS));
    info_int(info, "active_defrag_misses", compactor_total(UNMOVED_BLOCKS));
    info_int(info, "active_defrag_key_hits", compactor_total(MOVED_KEYS));
    info_int(info, "active_defrag_key_misses", compactor_total(UNMOVED_KEYS));
    info_int(info, "total_active_defrag_time",
             compactor_total(COMPACTING_MS) + compactor_running_ms());
    info_int(info, "current_active_defrag_time", compactor_running_ms());
}

static void reset_stats(void) {
    store_reset_total(STORE_EVICTED_KEYS);
    earlier_excess_ms = 0;
    compactor_reset_statistics();
}

const struct info_part memory_limit_info[] = {
    {INFO_MEMORY, write_memory},
    {INFO_STATS, write_stats, reset_stats},
    {0},
};
