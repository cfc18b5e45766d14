#include "memory/memory.h"
#include "settings/settings.h"
#include "store/keyspace/context_layout.h"

static _Atomic int64_t databases = 16;

int database_count(void) { return (int)databases; }

void database_count_set(int count) { databases = count; }

struct db *db_create(void) {
    return memory_alloc_lines(sizeof(struct db));
}

void db_destroy(struct db *db) {
    ASSERT(db->held_count == 0 && !db->has_token && !db->place && !db->undo);
    buffer_free(&db->effects.drafts[0].bytes);
    VECTOR_FREE(&db->census);
    memory_free(db);
}

int64_t db_now_ms(const struct db *db) { return db->now_ms; }
int db_selected(const struct db *db) { return db->db_id; }

void db_select(struct db *db, int db_id) {
    ASSERT(db_id >= 0 && db_id < databases);
    db->db_id = db_id;
}

struct db_policy db_policy(const struct db *db) {
    return db->policy;
}
void db_set_policy(struct db *db, struct db_policy policy) { db->policy = policy; }

const struct setting keyspace_settings[] = {
    {"databases", SETTING_INT, &databases, 1, MAX_DATABASES, .flags = SETTING_FIXED,
     .summary = "How many numbered databases there are."},
    {0},
};
