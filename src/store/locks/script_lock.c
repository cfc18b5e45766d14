#include "store/locks/script_lock.h"

#include <stdalign.h>
#include <stdatomic.h>

#include "store/keyspace/context_layout.h"
#include "store/keyspace/lock_rules.h"
#include "store/locks/wakers.h"
#include "sync/mutex.h"
#include "sync/pause_point.h"
#include "sync/thread_slot.h"

static struct { alignas(CACHE_LINE) atomic_bool is_set; } excluding, sharing[THREAD_SLOTS];

bool script_lock_try_share(void) {
    ASSERT(!sharing[thread_slot].is_set);
    sharing[thread_slot].is_set = true;
    if (LIKELY(!excluding.is_set)) return true;
    script_lock_leave();
    return false;
}

void script_lock_leave(void) {
    atomic_store_explicit(&sharing[thread_slot].is_set, false, memory_order_release);
}

void db_exclude_scripts(struct db *db) {
    REQUIRE(db->uses_token);
    ASSERT(mutex_none_held() && !sharing[thread_slot].is_set);
    if (db->excludes_scripts) return;
    db->excludes_scripts = true;
    excluding.is_set = true;
    lock_rules_count_exclusion(1);
    for (unsigned slot = 0; slot < THREAD_SLOTS; slot++)
        for (unsigned attempt = 0; sharing[slot].is_set; attempt++) {
            if (attempt == 0) PAUSE_POINT("awaiting", "scripts");
            back_off(attempt);
        }
}

void script_lock_release(struct db *db) {
    if (!db->excludes_scripts) return;
    lock_rules_count_exclusion(-1);
    db->excludes_scripts = false;
    excluding.is_set = false;
}
