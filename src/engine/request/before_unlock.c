#include "engine/request/before_unlock.h"

#include "engine/keywatch/key_blocking.h"
#include "engine/keywatch/tracking.h"
#include "engine/keywatch/watches.h"
#include "engine/pubsub/notifications.h"
#include "engine/pubsub/pubsub.h"
#include "store/changelog/effects.h"
#include "store/changelog/events.h"

struct before_unlock *before_unlock_of(struct db *db) {
    void **note = db_unlock_note(db);
    if (!*note) *note = memory_alloc_zeroed(sizeof(struct before_unlock));
    return *note;
}

static void finish(struct db *db, void *note) {
    struct before_unlock *pending = note;
    blocking_serve(db, pending); /* First, because serving writes, which adds to the rest. */
    db_end_unit(db);             /* Nobody may hear of a write before the log has it. */
    pubsub_post_pending(pending);
    tracking_broadcast(pending);
    memory_free(pending);
}

static void key_changed(struct db *db, struct slice key, uint64_t hash, bool expired) {
    watches_key_changed(db, key, hash, expired);
    blocking_key_changed(db, key, hash);
    tracking_key_changed(db, key, hash, expired);
}

static void flushing(struct db *db, int db_id) {
    watches_databases_changing(db, db_id, db_id);
    blocking_databases_changing(db, db_id, db_id);
    tracking_forget_all();
}

static void swapping(struct db *db, int db_id, int other_db_id) {
    watches_databases_changing(db, db_id, other_db_id);
    blocking_databases_changing(db, db_id, other_db_id);
    tracking_forget_all();
}

void store_observer_install(void) {
    db_observer = (struct db_observer){.key_changed = key_changed,
                                       .key_event = notifications_publish,
                                       .field_changed = notifications_note_field,
                                       .flushing = flushing,
                                       .swapping = swapping,
                                       .unlocking = finish};
}
