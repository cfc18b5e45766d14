#include "engine/exec/store_observer.h"

#include "engine/exec/optimism.h"
#include "engine/exec/serve_blocked.h"
#include "engine/keywatch/key_blocking.h"
#include "engine/keywatch/tracking.h"
#include "engine/keywatch/watches.h"
#include "engine/pubsub/notifications.h"
#include "engine/pubsub/pubsub.h"
#include "store/changelog/effects.h"
#include "store/optimistic.h"
#include "sync/pause_point.h"

static void tell_of_change(struct db *db, struct key key, bool expired) {
    watches_key_changed(db, key, expired);
    tracking_key_changed(db, key, expired);
}

/* A broken WATCH or a sent invalidation cannot be taken back, so an optimistic script's wait. */
static void key_changed(struct db *db, struct key key, bool expired) {
    blocking_key_changed(db, key);
    if (LIKELY(!db_is_optimistic(db)))
        tell_of_change(db, key, expired);
    else if (watches_any_in_shard(key.shard) || tracking_is_in_use())
        VECTOR_PUSH(&before_unlock_of(db)->changed_keys,
                    (struct changed_key){db_selected(db), expired, words_copy(&key.bytes, 1)});
}

static void run_ended(struct db *db, bool is_kept) {
    optimism_release_calls(is_kept);
    if (!is_kept) before_unlock_discard(db);
    struct before_unlock *pending = before_unlock_if_any(db);
    if (LIKELY(!pending)) return;
    int db_id = db_selected(db);
    for (size_t i = 0; i < pending->changed_keys.count; i++) {
        struct changed_key changed = pending->changed_keys.items[i];
        db_select(db, changed.db_id);
        tell_of_change(db, key_make(*changed.key), changed.expired);
        memory_free(changed.key);
    }
    VECTOR_FREE(&pending->changed_keys);
    db_select(db, db_id);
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
                                         .run_ended = run_ended,
                                         .unlocking = unlocking});
}
