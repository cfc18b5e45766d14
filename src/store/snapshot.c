#include "store/snapshot.h"

#include <pthread.h>
#include <sched.h>
#include <unistd.h>

#include "base/cache.h"
#include "base/vector.h"
#include "store/loans.h"
#include "store/preserve.h"
#include "store/reaper.h"
#include "store/record.h"
#include "store/spill.h"

enum {
    HUGE_BYTES = 256 * 1024, /* More than this would take too long to save under a lock. */
    HUGE_BLOCKS = 4096,
    STEP_BYTES = 256 * 1024,
    BUSY_SHARD_NAP_US = 100,
    AHEAD = 12, /* Entries between the fetch of a header, that of its value, and their use. */
    FETCHED_BYTES = 8 * CACHE_LINE,
};

atomic_bool current_epoch;

/* A table as it was at the cut. */
struct part {
    const struct table *table;
    unsigned shard;
    int index;
};

struct leftover {
    void (*release)(void *thing);
    void *thing;
    size_t objects;
};

static atomic_bool running;
static VECTOR(struct part) parts;
static atomic_size_t keys_done;

static pthread_mutex_t leftovers_mutex = PTHREAD_MUTEX_INITIALIZER; /* Also over ending the run. */
static VECTOR(struct leftover) leftovers;

bool snapshot_is_running(void) { return atomic_load_explicit(&running, memory_order_relaxed); }
size_t snapshot_keys_done(void) { return keys_done; }

size_t snapshot_cut(struct db *db) {
    db_lock_all(db);
    REQUIRE(!running);
    size_t keys = 0;
    for (unsigned shard = 0; shard < SHARD_COUNT; shard++)
        for (int index = 0; index < shards[shard].keyspace_count; index++) {
            struct keyspace *keyspace = &shards[shard].keyspaces[index];
            if (!keyspace->table) continue;
            keyspace->index_at_cut = index;
            keys += table_count(keyspace->table);
            VECTOR_PUSH(&parts, (struct part){keyspace->table, shard, index});
        }
    current_epoch = !current_epoch;
    keys_done = 0;
    running = true;
    return keys;
}

/* Saving one entry */

static bool is_huge(const struct entry *entry) {
    return !entry->is_inline &&
           (entry_blocks(entry) > HUGE_BLOCKS || entry_memory(entry) > HUGE_BYTES);
}

/* Marks an entry as saved. Returns false if it went on loan, and so needs no writing now. */
static bool claim(struct entry *entry, int index, struct rdb_key *record) {
    entry->epoch = current_epoch;
    *record = record_of(entry);
    if (LIKELY(!is_huge(entry))) return true;
    loans_lend(record, entry_value(entry), index);
    return false;
}

/* The writers' side */

NOT_INLINE void preserve_unsaved(const struct slot *slot) {
    int index = slot->shard->keyspaces[slot->db->index].index_at_cut;
    struct rdb_key record;
    if (claim(slot->entry, index, &record)) spill_add(&record, index);
    keys_done++;
}

bool preserve_adopt_tables(void (*release)(void *thing), void *thing, size_t objects) {
    pthread_mutex_lock(&leftovers_mutex);
    bool adopted = running;
    if (adopted) {
        VECTOR_PUSH(&leftovers, (struct leftover){release, thing, objects});
        reaper_expect((int64_t)objects); /* So they are no reason to evict or to refuse a write. */
    }
    pthread_mutex_unlock(&leftovers_mutex);
    return adopted;
}

bool snapshot_delays(struct db *db, struct slice key) {
    struct slot slot = slot_locate(db, key);
    if (!slot.entry) return false;
    if (slot.entry->epoch != current_epoch && is_huge(slot.entry)) preserve_unsaved(&slot);
    return loans_include(slot.entry);
}

/* The walk */

struct walk {
    struct rdb_out *out;
    const _Atomic bool *unwanted;
    int selected;
};

static void write_record(struct walk *walk, const struct rdb_key *record, int index) {
    if (walk->selected != index) rdb_write_select(walk->out, walk->selected = index);
    rdb_write_key(walk->out, record);
}

static void save_entry(struct walk *walk, struct entry *entry, int index) {
    struct rdb_key record;
    if (*walk->unwanted)
        entry->epoch = current_epoch;
    else if (claim(entry, index, &record))
        write_record(walk, &record, index);
}

static void fetch_value(const struct entry *entry) {
    if (entry->epoch == current_epoch) return;
    if (!entry->is_inline) {
        cache_fetch(entry_value(entry)->body);
        return;
    }
    struct slice string = entry_string(entry);
    size_t size = (size_t)(string.data - (const char *)entry) + string.size;
    cache_fetch_rest(entry, MIN(size, FETCHED_BYTES));
}

/* Returns false if it had written enough for one step before their end. */
static bool save_entries(struct walk *walk, const struct table_haul *haul, int index) {
    size_t saved = 0, at = 0;
    for (size_t i = 0; i < MIN(haul->count, 2 * AHEAD); i++) cache_fetch(haul->items[i]);
    for (; at < haul->count && walk->out->bytes.size <= 2 * STEP_BYTES; at++) {
        if (at + 2 * AHEAD < haul->count) cache_fetch(haul->items[at + 2 * AHEAD]);
        if (at + AHEAD < haul->count) fetch_value(haul->items[at + AHEAD]);
        struct entry *entry = haul->items[at];
        if (entry->epoch == current_epoch) continue;
        save_entry(walk, entry, index);
        saved++;
    }
    keys_done += saved;
    return at == haul->count;
}

/* What writers have handed over comes first, since they may be waiting for it. */
static void catch_up(struct walk *walk) {
    for (const struct loan *loan; (loan = loans_first()); loans_return_first())
        if (!*walk->unwanted) write_record(walk, &loan->record, loan->index);
    if (spill_take(walk->out)) walk->selected = -1;
    if (walk->out->bytes.size <= STEP_BYTES) return;
    walk->out->drain(walk->out);
    sched_yield(); /* A worker on this CPU had better run now than when a shard is held. */
}

/* Never waits for the shard alone: its holder may be waiting for a loan to be returned. */
static void lock_part(struct db *db, const struct part *part, struct walk *walk) {
    for (catch_up(walk); !db_try_lock_shard(db, part->shard); catch_up(walk))
        usleep(BUSY_SHARD_NAP_US);
}

static void walk_part(struct db *db, const struct part *part, struct walk *walk) {
    void (*drain)(struct rdb_out *) = walk->out->drain;
    struct table_haul haul;
    uint32_t cursor = 0;
    for (bool is_done = false; !is_done;) {
        lock_part(db, part, walk);
        walk->out->drain = NULL; /* No I/O under the lock. */
        uint32_t next = table_scan_segment(part->table, cursor, &haul);
        if (save_entries(walk, &haul, part->index)) {
            cursor = next;
            is_done = next == 0;
        }
        walk->out->drain = drain;
        db_unlock(db);
    }
}

static void stop_running(void) {
    VECTOR_FREE(&parts);
    pthread_mutex_lock(&leftovers_mutex);
    for (struct leftover *at = leftovers.items; leftovers.count > 0; leftovers.count--, at++) {
        reaper_defer(at->release, at->thing, at->objects);
        reaper_expect(-(int64_t)at->objects);
    }
    VECTOR_FREE(&leftovers);
    running = false;
    pthread_mutex_unlock(&leftovers_mutex);
}

int snapshot_walk(struct db *db, struct rdb_out *out, const _Atomic bool *unwanted) {
    struct walk walk = {.out = out, .unwanted = unwanted, .selected = -1};
    for (size_t i = 0; i < parts.count; i++) walk_part(db, &parts.items[i], &walk);
    catch_up(&walk); /* Every entry has now been claimed, so nothing more can come. */
    int failure = spill_finish(out);
    stop_running();
    return failure;
}

void snapshot_write_now(struct db *db, struct rdb_out *out) {
    db_lock_all(db);
    struct walk walk = {.out = out, .selected = -1};
    for (const struct shard *shard = shards; shard < shards + SHARD_COUNT; shard++)
        for (int index = 0; index < shard->keyspace_count; index++) {
            const struct table *table = shard_table(shard, index);
            struct table_walk at = {0};
            for (const struct entry *entry; table && (entry = table_next(table, &at));) {
                struct rdb_key record = record_of(entry);
                write_record(&walk, &record, index);
                if (out->bytes.size > STEP_BYTES) out->drain(out);
            }
        }
}
