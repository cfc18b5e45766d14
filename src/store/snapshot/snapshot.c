/* The cut flips the epoch of each slot that it takes. Each entry of the old epoch is then claimed
 * exactly once, under its shard's lock, by the walk or by the first writer to reach it, and is
 * written as it was:
 *
 *   old epoch --the walk----> straight to the output
 *             --a writer----> to the overflow, which the walk drains
 *             --either, huge--> a twin on loan, which the walk writes with no lock held
 *
 *  1. While no snapshot runs, every entry has the current epoch.
 *  2. Every entry of the old epoch is in a table that is a part, or that is owed as a debt.
 *  3. When the walk ends, it has claimed as many entries as there were at the cut. */
#include "store/snapshot/snapshot.h"

#include <sched.h>
#include <unistd.h>

#include "base/cache.h"
#include "memory/vector.h"
#include "store/entries/record.h"
#include "store/keyspace/shard.h"
#include "store/locks/locks.h"
#include "store/snapshot/loans.h"
#include "store/snapshot/preserve.h"
#include "store/snapshot/record_writers.h"
#include "store/snapshot/snapshot_overflow.h"
#include "sync/pause_point.h"
#include "types/type.h"

enum {
    HUGE_BYTES = 256 * 1024, /* More than this would take too long to save under a lock. */
    HUGE_ELEMENTS = 4096,
    STEP_BYTES = 256 * 1024,
    NAP_US = 100,
    AHEAD = 12, /* Entries between the fetch of a header, that of its value, and their use. */
    FETCHED_BYTES = 8 * CACHE_LINE,
};

/* A table as it was at the cut. */
struct part {
    const struct table *table; /* NULL once it is saved or withdrawn. Its shard guards this. */
    unsigned shard;
    int db_id;
    bool epoch; /* The new one. */
};

static _Atomic uint64_t epochs[SLOT_COUNT / 64];
static record_writer *write_out;
static atomic_bool running, is_unwanted;
static VECTOR(struct part) parts; /* Filled with every shard held, and freed with shard 0. */
static atomic_size_t keys_at_cut, keys_done;
static atomic_size_t debts; /* Tables that are withdrawn and not yet settled. */

bool snapshot_epoch(unsigned slot) {
    return atomic_load_explicit(&epochs[slot / 64], memory_order_relaxed) >> slot % 64 & 1;
}

bool snapshot_is_running(void) { return atomic_load_explicit(&running, memory_order_relaxed); }
size_t snapshot_keys_done(void) { return keys_done; }

size_t snapshot_cut(struct db *db, const struct slot_set *slots) {
    db_lock_all(db);
    REQUIRE(!running);
    ASSERT(parts.count == 0 && debts == 0 && (keys_have_slots || !slots));
    for (size_t i = 0; i < COUNT_OF(epochs); i++) epochs[i] ^= slots ? slots->bits[i] : UINT64_MAX;
    size_t keys = 0;
    for (unsigned shard = 0; shard < SHARD_COUNT; shard++)
        EACH_KEYSPACE (keyspace, &shards[shard].keyspaces) {
            unsigned slot = keyspace_slot(keyspace, shard);
            if (slots && !slot_set_has(slots, slot)) continue;
            keyspace->part = (unsigned)parts.count;
            keys += table_count(keyspace->table);
            VECTOR_PUSH(&parts, (struct part){keyspace->table, shard, keyspace_db_id(keyspace),
                                              snapshot_epoch(slot)});
        }
    write_out = slots ? record_write_command : record_write_rdb;
    keys_at_cut = keys;
    keys_done = 0;
    is_unwanted = false;
    running = true;
    return keys;
}

void snapshot_write_for_valkey(void) {
    ASSERT(thread_holds_all() && keys_done == 0);
    snapshot_overflow_write_for_valkey();
}

/* Saving one entry */

static bool is_huge(const struct entry *entry) {
    if (entry->is_inline) return false;
    size_t elements = entry_type(entry) == TYPE_STRING
                          ? 1
                          : value_ops_of(entry_type(entry))->length(*entry_value(entry));
    return elements > HUGE_ELEMENTS || entry_memory(entry) > HUGE_BYTES;
}

/* Marks an entry as saved. Returns whether it needs writing now, and has not gone on loan. */
static bool claim(struct entry *entry, int db_id, struct rdb_key *record) {
    ASSERT(running);
    entry->epoch = !entry->epoch;
    if (UNLIKELY(is_unwanted)) return false;
    if (UNLIKELY(is_huge(entry))) {
        loans_lend(entry, db_id);
        return false;
    }
    *record = record_of(entry);
    return true;
}

/* The writers' side */

static void set_aside(struct entry *entry, int db_id) {
    struct rdb_key record;
    if (claim(entry, db_id, &record)) snapshot_overflow_add(write_out, &record, db_id);
    keys_done++;
}

NOT_INLINE void preserve_entry(const struct keyspace *keyspace, struct entry *entry) {
    ASSERT(running && parts.items[keyspace->part].table == keyspace->table);
    set_aside(entry, parts.items[keyspace->part].db_id);
}

struct snapshot_debt preserve_withdraw(const struct keyspace *keyspace) {
    ASSERT(thread_holds_all());
    struct part *part = keyspace->part < parts.count ? &parts.items[keyspace->part] : NULL;
    if (!part || part->table != keyspace->table) return (struct snapshot_debt){0};
    part->table = NULL;
    debts++;
    return (struct snapshot_debt){true, part->epoch, part->db_id};
}

void preserve_settle(struct snapshot_debt debt, const struct table *table) {
    if (!debt.is_owed) return;
    struct table_walk walk = {0};
    for (struct entry *entry; (entry = table_next(table, &walk));)
        if (entry->epoch != debt.epoch) set_aside(entry, debt.db_id);
    debts--;
}

/* The walk */

struct walk {
    struct rdb_out *out;
    const _Atomic bool *unwanted;
    int selected;
};

static void save_entry(struct walk *walk, struct entry *entry, int db_id) {
    struct rdb_key record;
    if (claim(entry, db_id, &record)) write_out(walk->out, &record, db_id, &walk->selected);
}

static void fetch_value(const struct entry *entry, bool epoch) {
    if (entry->epoch == epoch) return;
    if (!entry->is_inline) {
        cache_fetch(entry_value(entry)->body);
        return;
    }
    struct slice string = entry_string(entry);
    size_t size = (size_t)(string.data - (const char *)entry) + string.size;
    cache_fetch_rest(entry, MIN(size, FETCHED_BYTES));
}

/* Returns false if it stopped early, having written enough for one hold of the lock. */
static bool save_entries(struct walk *walk, const struct table_segment_items *found,
                         const struct part *part) {
    ASSERT(thread_holds_a_shard() && !walk->out->drain);
    size_t saved = 0, at = 0;
    for (size_t i = 0; i < MIN(found->count, 2 * AHEAD); i++) cache_fetch(found->items[i]);
    for (; at < found->count && walk->out->bytes.size <= 2 * STEP_BYTES; at++) {
        if (at + 2 * AHEAD < found->count) cache_fetch(found->items[at + 2 * AHEAD]);
        if (at + AHEAD < found->count) fetch_value(found->items[at + AHEAD], part->epoch);
        struct entry *entry = found->items[at];
        if (entry->epoch == part->epoch) continue;
        save_entry(walk, entry, part->db_id);
        saved++;
    }
    keys_done += saved;
    return at == found->count;
}

/* Writes out the loans and the overflow before the walk goes on, since they take memory. */
static void catch_up(struct walk *walk) {
    ASSERT(!thread_holds_a_shard());
    if (*walk->unwanted) is_unwanted = true;
    for (struct loan *loan; (loan = loans_take()); loan_free(loan))
        if (!*walk->unwanted) write_out(walk->out, &loan->record, loan->db_id, &walk->selected);
    if (snapshot_overflow_take(walk->out)) walk->selected = -1;
    if (walk->out->bytes.size <= STEP_BYTES) return;
    walk->out->drain(walk->out);
    sched_yield(); /* A worker that shares this CPU runs now, while we hold no shard. */
}

static void lock_shard(struct db *db, unsigned shard, struct walk *walk) {
    for (catch_up(walk); !db_try_lock_shard(db, shard); catch_up(walk)) usleep(NAP_US);
}

static void walk_part(struct db *db, struct part *part, struct walk *walk) {
    void (*drain)(struct rdb_out *) = walk->out->drain;
    struct table_segment_items found;
    uint32_t cursor = 0;
    for (lock_shard(db, part->shard, walk); part->table; lock_shard(db, part->shard, walk)) {
        walk->out->drain = NULL; /* No I/O under the lock. */
        uint32_t next = table_scan_segment(part->table, cursor, &found);
        if (save_entries(walk, &found, part)) {
            cursor = next;
            if (next == 0) part->table = NULL;
        }
        walk->out->drain = drain;
        db_unlock(db);
    }
    db_unlock(db);
}

int snapshot_walk(struct db *db, struct rdb_out *out, const _Atomic bool *unwanted) {
    struct walk walk = {.out = out, .unwanted = unwanted, .selected = -1};
    PAUSE_POINT("cut", "snapshot");
    for (size_t i = 0; i < parts.count; i++) walk_part(db, &parts.items[i], &walk);
    for (; debts > 0; usleep(NAP_US)) catch_up(&walk);
    lock_shard(db, 0, &walk); /* Every entry has now been claimed, so nothing more can come. */
    ASSERT(keys_done == keys_at_cut);
    VECTOR_FREE(&parts);
    db_unlock(db);
    int failure = snapshot_overflow_finish(out);
    running = false;
    return failure;
}

void snapshot_write_now(struct db *db, struct rdb_out *out) {
    db_lock_all(db);
    int selected = -1;
    for (const struct shard *shard = shards; shard < shards + SHARD_COUNT; shard++)
        EACH_KEYSPACE (keyspace, &shard->keyspaces) {
            struct table_walk at = {0};
            for (const struct entry *entry; (entry = table_next(keyspace->table, &at));) {
                struct rdb_key record = record_of(entry);
                record_write_rdb(out, &record, keyspace_db_id(keyspace), &selected);
                if (out->bytes.size > STEP_BYTES) out->drain(out);
            }
        }
}
