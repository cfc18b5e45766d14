#include "engine/exec/store_observer.h"

#include "engine/exec/serve_blocked.h"
#include "engine/keywatch/key_blocking.h"
#include "engine/keywatch/tracking.h"
#include "engine/keywatch/watches.h"
#include "engine/pubsub/notifications.h"
#include "engine/pubsub/pubsub.h"
#include "store/changelog/effects.h"
#include "sync/pause_point.h"

static void key_changed(struct db *db, struct key key, bool expired) {
    watches_key_changed(db, key, expired);
    blocking_key_changed(db, key);
    tracking_key_changed(db, key, expired);
}

static void databases_changing(struct db *db, struct database_change change) {
    watches_databases_changing(db, change);
    blocking_databases_changing(db, change);
    tracking_forget_all();
}

/* No client may hear of a write before the log has it. A writer's messages come before the replies
 * of the clients that it wakes, and serving those can write and publish in its turn. */
static void publish_logged(struct db *db, struct before_unlock *pending) {
    db_end_unit(db);
    pubsub_post_pending(pending);
    PAUSE_POINT("published", "messages");
}

static void unlocking(struct db *db, void *note) {
    struct before_unlock *pending = note;
    publish_logged(db, pending);
    if (pending->ready_keys.count) {
        serve_blocked(db, pending);
        publish_logged(db, pending);
    }
    tracking_broadcast(pending);
    memory_free(pending);
}

void store_observer_install(void) {
    static struct change_hooks hooks = {.before_databases = databases_changing};
    change_hooks_add(&hooks);
    db_set_observer((struct db_observer){.key_changed = key_changed,
                                         .key_event = notifications_publish,
                                         .field_changed = notifications_note_field,
                                         .unlocking = unlocking});
}
