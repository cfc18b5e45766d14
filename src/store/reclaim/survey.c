#include "store/reclaim/survey.h"

#include "base/clock.h"
#include "store/key_ref.h"

enum { SHARDS_PER_STEP = SHARD_COUNT / 8 };

static struct finding {
    size_t keys;
    atomic_size_t table_bytes, deadlines, expired;
} findings[SHARD_COUNT];

static bool has_passed(const struct entry *entry, int64_t now_ms) {
    return entry && entry_deadline(entry) != NO_DEADLINE && entry_deadline(entry) < now_ms;
}

/* One key stands for its whole table. Over all the shards, that is a fair sample. */
static void look_at(const struct keyspaces *list, struct finding *finding) {
    int64_t now_ms = clock_unix_ms();
    size_t keys = 0, deadlines = 0, expired = 0, bytes = 0;
    EACH_KEYSPACE (keyspace, list) {
        keys += table_count(keyspace->table);
        deadlines += keyspace->deadline_count;
        if (table_earliest_due(keyspace->table) <= table_due_at(now_ms) &&
            has_passed(table_random(keyspace->table, rng_of_thread()), now_ms))
            expired += table_count(keyspace->table);
    }
    finding->deadlines = deadlines;
    finding->expired = expired;
    if (keys == finding->keys) return; /* Measuring a table costs a step for each segment. */
    EACH_KEYSPACE (keyspace, list) bytes += table_memory(keyspace->table);
    finding->keys = keys;
    finding->table_bytes = keys ? bytes : 0;
}

void survey_step(struct db *db) {
    static unsigned next;
    for (int i = 0; i < SHARDS_PER_STEP; i++, next = (next + 1) % SHARD_COUNT) {
        if (db_try_glance(db, next, LOCK_SHARED)) look_at(&shards[next].keyspaces, &findings[next]);
        db_release_shards(db);
    }
}

size_t survey_table_bytes(void) {
    size_t bytes = 0;
    for (unsigned shard = 0; shard < SHARD_COUNT; shard++) bytes += findings[shard].table_bytes;
    return bytes;
}

double survey_expired_share(void) {
    size_t deadlines = 0, expired = 0;
    for (unsigned shard = 0; shard < SHARD_COUNT; shard++) {
        deadlines += findings[shard].deadlines;
        expired += findings[shard].expired;
    }
    return (double)MIN(expired, deadlines) / (double)MAX(deadlines, 1);
}
