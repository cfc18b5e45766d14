#include "store/keyspace/local_deadlines.h"

#include "base/clock.h"
#include "memory/vector.h"
#include "structures/tables/table.h"
#include "sync/mutex.h"

struct record {
    int64_t deadline_ms;
    size_t name_size;
    char name[]; /* The database's number, and then the key. */
};

typedef VECTOR(struct record *) record_vector;

static struct slice name_of(const void *item) {
    const struct record *record = item;
    return (struct slice){record->name, record->name_size};
}

static uint32_t due_of(const void *item) {
    return table_due_at(((const struct record *)item)->deadline_ms);
}

static const struct table_traits traits = {name_of, due_of};

static struct mutex mutex = MUTEX(RANK_LEAF);
static struct table *records;
static uint32_t cursor;

void local_deadlines_note(int db_id, struct slice key, int64_t deadline_ms) {
    struct record *record = memory_alloc(sizeof *record + sizeof db_id + key.size);
    *record = (struct record){deadline_ms, sizeof db_id + key.size};
    memcpy(mempcpy(record->name, &db_id, sizeof db_id), key.data, key.size);
    uint64_t hash = hash_of(name_of(record));
    mutex_lock(&mutex);
    if (!records) records = table_create(&traits);
    struct record *old = table_get(records, name_of(record), hash);
    if (old) table_remove(records, old, hash);
    if (deadline_ms != NO_DEADLINE) table_add(records, record, hash);
    mutex_unlock(&mutex);
    memory_free(old);
    if (deadline_ms == NO_DEADLINE) memory_free(record);
}

void local_deadlines_forget_all(void) {
    mutex_lock(&mutex);
    table_destroy(records, memory_free);
    records = NULL;
    cursor = 0;
    mutex_unlock(&mutex);
}

size_t local_deadlines_count(void) {
    mutex_lock(&mutex);
    size_t count = records ? table_count(records) : 0;
    mutex_unlock(&mutex);
    return count;
}

bool local_deadlines_may_be_due(void) {
    mutex_lock(&mutex);
    bool may_be = records && table_earliest_due(records) <= table_due_at(clock_unix_ms());
    mutex_unlock(&mutex);
    return may_be;
}

static void collect(void *record, void *found) { VECTOR_PUSH((record_vector *)found, record); }

/* Returns whether the sweep has further to go. */
static bool remove_due(int64_t now_ms, record_vector *due) {
    record_vector found = {0};
    mutex_lock(&mutex);
    if (records) cursor = table_sweep(records, cursor, table_due_at(now_ms), collect, &found);
    for (size_t i = 0; i < found.count; i++) {
        if (found.items[i]->deadline_ms >= now_ms) continue;
        table_remove(records, found.items[i], hash_of(name_of(found.items[i])));
        VECTOR_PUSH(due, found.items[i]);
    }
    bool has_more = cursor != 0;
    mutex_unlock(&mutex);
    VECTOR_FREE(&found);
    return has_more;
}

bool local_deadlines_take_due(int64_t now_ms, due_key_visitor *visit, void *context) {
    record_vector due = {0};
    bool has_more = remove_due(now_ms, &due);
    for (size_t i = 0; i < due.count; i++) {
        struct record *record = due.items[i];
        int db_id;
        memcpy(&db_id, record->name, sizeof db_id);
        visit(db_id, slice_skip(name_of(record), sizeof db_id), record->deadline_ms, context);
        memory_free(record);
    }
    VECTOR_FREE(&due);
    return has_more;
}
