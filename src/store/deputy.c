#include "store/deputy.h"

#include "store/changelog/effects.h"
#include "store/changelog/events.h"
#include "store/keyspace/context_layout.h"

void db_deputize(struct db *db, struct db *deputy) {
    ASSERT(db->held_count && !db->is_sharing && !deputy->held_count);
    deputy->principal = db;
    deputy->db_id = db->db_id;
    deputy->now_ms = db->now_ms;
    deputy->policy = db->policy;
}

static void take_changes(struct db *db, struct db *deputy) {
    effects_take_from(db, deputy);
    for (size_t i = 0; i < deputy->census.count; i++)
        VECTOR_PUSH(&db->census, deputy->census.items[i]);
    deputy->census.count = 0;
    deputy->lone_key.bytes.data = NULL;
    deputy->principal = NULL;
}

/* Acting on a note may end the unit, so all the changes are taken first. */
void db_recall(struct db *db, struct db *const *deputies, size_t count) {
    ASSERT(!db->unlock_note);
    for (size_t i = 0; i < count; i++) take_changes(db, deputies[i]);
    for (size_t i = 0; i < count; i++) {
        db->unlock_note = deputies[i]->unlock_note;
        deputies[i]->unlock_note = NULL;
        db_signal_unlock(db);
    }
}
