#include "engine/request/before_unlock.h"

#include "engine/keywatch/key_blocking.h"
#include "engine/keywatch/tracking.h"
#include "engine/keywatch/watches.h"
#include "engine/pubsub/notifications.h"
#include "engine/pubsub/pubsub.h"
#include "store/changelog/effects.h"
#include "store/changelog/events.h"

struct aftermath *aftermath_of(struct db *db) {
    void **note = db_unlock_note(db);
    if (!*note) *note = memory_alloc_zeroed(sizeof(struct aftermath));
    return *note;
}

static void finish(struct db *db, void *note) {
    struct aftermath *aftermath = note;
    blocking_serve(db, aftermath); /* First, because serving writes, which adds to the rest. */
    db_end_unit(db);               /* Nobody may hear of a write before the log has it. */
    pubsub_post_letters(aftermath);
    tracking_broadcast(aftermath);
    memory_free(aftermath);
}

static void key_changed(struct db *db, struct slice key, uint64_t hash, bool expired) {
    watches_key_changed(db, key, hash, expired);
    blocking_key_changed(db, key, hash);
    tracking_key_changed(db, key, hash, expired);
}

static void flushing(struct db *db, int index) {
    watches_databases_changing(db, index, index);
    blocking_databases_changing(db, index, index);
    tracking_forget_all();
}

static void swapping(struct db *db, int index, int other_index) {
    watches_databases_changing(db, index, other_index);
    blocking_databases_changing(db, index, other_index);
    tracking_forget_all();
}

void aftermath_observe_store(void) {
    db_observer = (struct db_observer){.key_changed = key_changed,
                                       .key_event = notifications_publish,
                                       .field_changed = notifications_note_field,
                                       .flushing = flushing,
                                       .swapping = swapping,
                                       .unlocking = finish};
}
