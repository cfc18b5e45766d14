#include "store/changelog/events.h"

#include <stdatomic.h>

#include "store/keyspace/context_layout.h"
#include "store/keyspace/hidden_slots.h"
#include "store/keyspace/lock_rules.h"

static struct db_observer engine;
static _Atomic unsigned wanted_classes;

void db_set_observer(struct db_observer observer) { engine = observer; }
void db_want_events(unsigned classes) { wanted_classes = classes; }
bool db_wants_events(void) { return wanted_classes; }
void **db_unlock_note(struct db *db) { return &db->unlock_note; }

static bool is_hidden(struct slice key) {
    return slots_any_hidden() && slot_is_hidden(slot_of(key));
}

void db_raise(struct db *db, enum event_class class, const char *event, struct slice key) {
    ASSERT_HOLDS(db, key_make(key).shard);
    if (UNLIKELY(wanted_classes & class) && !is_hidden(key))
        engine.key_event(db, class, event, key);
}

void db_note_field(struct slice name) {
    if (UNLIKELY(wanted_classes & EVENT_FIELDS)) engine.field_changed(name);
}

void db_signal_change(struct db *db, struct key key, bool expired) {
    ASSERT_HOLDS(db, key.shard);
    if (engine.key_changed) engine.key_changed(db, key, expired);
}

void db_signal_unlock(struct db *db) {
    if (LIKELY(!db->unlock_note)) return;
    engine.unlocking(db, db->unlock_note);
    db->unlock_note = NULL;
}

void db_signal_run_ended(struct db *db, bool is_kept) {
    if (engine.run_ended) engine.run_ended(db, is_kept);
}
