/* A pass walks every table a segment at a time. A value of many blocks takes steps of its own. */
#include "store/reclaim/compactor.h"

#include "base/clock.h"
#include "settings/settings.h"
#include "store/key_ref.h"
#include "store/snapshot/snapshot.h"
#include "text/words.h"
#include "types/type.h"

enum {
    SMALLEST_GAIN = 2 * 1024 * 1024,
    GAIN_PARTS = 32, /* A pass must also promise this part of the memory in use. */
    SETTLED_PARTS = 8,
    FEW_BLOCKS = 4,
};

static _Atomic int64_t is_enabled = true, is_running;
static _Atomic int64_t figures[COMPACTOR_FIGURES], started_ms;

static struct pass {
    size_t used_at_start, moved_at_start;
    unsigned shard;
    int keyspace_id;
    uint32_t cursor;

    /* The keys with large values that the last segment held. They are taken from the end. */
    VECTOR(struct slice *) large_keys;
    int large_db_id;
    struct value_cursor large_cursor;
} pass;

static size_t immovable; /* What is scattered, but that the last pass could do nothing about. */

static struct entry *compact_entry(struct entry *old) {
    struct entry *entry = memory_compact(old);
    if (entry->is_inline || !value_ops_of(entry_type(entry))->compact) return entry;
    if (entry_blocks(entry) > FEW_BLOCKS) {
        VECTOR_PUSH(&pass.large_keys, words_copy((struct slice[]){entry_key(entry)}, 1));
        return entry;
    }
    struct value_cursor cursor = {0};
    while (value_ops_of(entry_type(entry))->compact(entry_value_to_edit(entry), &cursor)) continue;
    return entry;
}

static void *move_entry(void *item, void *context) {
    size_t moved_before = memory_moved_blocks();
    struct entry *entry = compact_entry(item);
    figures[memory_moved_blocks() > moved_before ? MOVED_KEYS : UNMOVED_KEYS]++;
    return entry;
}

static void step_in_large_value(struct db *db) {
    struct slice *key = pass.large_keys.items[pass.large_keys.count - 1];
    db->db_id = pass.large_db_id;
    struct entry *entry = key_ref_locate(db, *key).entry; /* By now it may hold anything. */
    const struct value_ops *ops =
        entry && !entry->is_inline ? value_ops_of(entry_type(entry)) : NULL;
    if (ops && ops->compact && ops->compact(entry_value_to_edit(entry), &pass.large_cursor)) return;
    pass.large_cursor = (struct value_cursor){0};
    memory_free(key);
    if (--pass.large_keys.count == 0) VECTOR_FREE(&pass.large_keys);
}

static void step(struct db *db, struct shard *shard) {
    ASSERT(db_holds(db, pass.shard) && !snapshot_is_running());
    struct keyspace *keyspace = keyspaces_from(&shard->keyspaces, pass.keyspace_id);
    if (pass.large_keys.count) {
        step_in_large_value(db);
    } else if (keyspace) {
        if (keyspace->id != pass.keyspace_id) pass.cursor = 0;
        pass.cursor = table_compact(&keyspace->table, pass.cursor, move_entry, NULL);
        pass.large_db_id = keyspace_db_id(keyspace);
        pass.keyspace_id = keyspace->id + (pass.cursor == 0);
    } else {
        shard->keyspaces.items = memory_compact(shard->keyspaces.items);
        pass = (struct pass){pass.used_at_start, pass.moved_at_start, .shard = pass.shard + 1};
    }
}

static size_t worthwhile_gain(void) {
    size_t part = memory_used_roughly() / GAIN_PARTS;
    return MAX(part, SMALLEST_GAIN);
}

static bool start_if_worthwhile(void) {
    size_t scattered = memory_scattered();
    immovable = MIN(immovable, scattered);
    if (scattered - immovable < worthwhile_gain()) return false;
    pass = (struct pass){.used_at_start = memory_used_roughly(),
                         .moved_at_start = memory_moved_bytes()};
    started_ms = clock_steady_ms();
    is_running = true;
    return true;
}

/* If the pass moved little, and little was freed meanwhile, what is still scattered cannot be
 * moved. It will not count toward the next pass. */
static void finish(void) {
    size_t little = worthwhile_gain() / SETTLED_PARTS;
    bool has_settled = memory_moved_bytes() - pass.moved_at_start < little &&
                       memory_used_roughly() + little > pass.used_at_start;
    memory_flush_thread();
    immovable = has_settled ? memory_scattered() : 0;
    figures[COMPACTING_MS] += compactor_running_ms();
    is_running = false;
}

/* A snapshot starts with every shard held, so none can start while we hold this one. */
static bool try_step(struct db *db) {
    if (!db_try_lock_shard(db, pass.shard)) return false;
    bool may_move = !snapshot_is_running();
    if (may_move) step(db, &shards[pass.shard]);
    db_unlock(db);
    return may_move;
}

bool compactor_run(struct db *db, int64_t budget_us) {
    if (!is_enabled || snapshot_is_running()) return false;
    if (!is_running && !start_if_worthwhile()) return false;
    int64_t stop = clock_ticks() + budget_us * clock_ticks_per_us();
    size_t moved_before = memory_moved_blocks(), unmoved_before = memory_unmoved_blocks();
    while (pass.shard < SHARD_COUNT && try_step(db) && clock_ticks() < stop) continue;
    figures[MOVED_BLOCKS] += (int64_t)(memory_moved_blocks() - moved_before);
    figures[UNMOVED_BLOCKS] += (int64_t)(memory_unmoved_blocks() - unmoved_before);
    if (pass.shard == SHARD_COUNT) finish();
    return true;
}

bool compactor_is_running(void) { return is_running; }
int64_t compactor_running_ms(void) { return is_running ? clock_steady_ms() - started_ms : 0; }
int64_t compactor_total(enum compactor_figure figure) { return figures[figure]; }

void compactor_reset_statistics(void) {
    for (int figure = 0; figure < COMPACTOR_FIGURES; figure++) figures[figure] = 0;
}

const struct setting compactor_settings[] = {
    {"activedefrag", SETTING_BOOL, &is_enabled,
     .summary = "Whether data is moved in the background, to give unused memory back."},
    {0},
};
