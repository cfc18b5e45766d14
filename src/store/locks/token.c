/* The token goes to whoever is running and finds it free: handing it to a sleeping thread would
 * make everyone queue behind each wake-up. So that nobody starves, the thread that has waited
 * longest, past its patience, becomes the heir, and nobody else may take the token before it.
 *
 *   IDLE --try--> IN_USE --unlock--> IDLE, or KEPT in a run of commands --try--> IN_USE
 *     \--try fails--> WAITING --try--> IN_USE
 *                        \--stops trying--> IDLE
 *
 *  1. Each release wakes at most one waiter: the heir, or else the next by id.
 *  2. The heir is always WAITING. */
#include "store/locks/token.h"

#include <stdalign.h>
#include <stdatomic.h>

#include "base/clock.h"
#include "os/thread.h"
#include "store/keyspace/context_layout.h"
#include "store/keyspace/lock_rules.h"
#include "store/locks/wakers.h"
#include "sync/mutex.h"
#include "sync/pause_point.h"

enum { PATIENCE_US = 1000, WAKER_BITS = 7 };

static struct {
    alignas(CACHE_LINE) atomic_bool is_taken;
    _Atomic uint64_t heir; /* Its `place`, or 0. */
    _Atomic uint64_t sleepers;
} token;

/* A place in line has the wait's start time in its high bits, and the waker's id plus one in the
 * low ones. The lower place goes first. */
static uint64_t new_place(const struct db *db) {
    return (uint64_t)(clock_ticks() / clock_ticks_per_us()) << WAKER_BITS |
           (uint64_t)__builtin_ffsll((int64_t)db->waker_bit);
}

static uint64_t waker_bit_of(uint64_t place) {
    unsigned number = place % (1 << WAKER_BITS);
    return number ? 1ULL << (number - 1) : 0;
}

void db_use_waker(struct db *db, unsigned id) {
    ASSERT(!db->place);
    db->waker_bit = 1ULL << id;
    uint64_t heir = token.heir;
    if (waker_bit_of(heir) == db->waker_bit) atomic_compare_exchange_strong(&token.heir, &heir, 0);
}

static bool try_take(struct db *db) {
    uint64_t heir = token.heir;
    if ((heir && heir != db->place) || token.is_taken || atomic_exchange(&token.is_taken, true))
        return false;
    db->has_token = true;
    return true;
}

static void stop_waiting(struct db *db) {
    ASSERT(db->place);
    if (token.sleepers & db->waker_bit) token.sleepers &= ~db->waker_bit;
    atomic_compare_exchange_strong(&token.heir, &(uint64_t){db->place}, 0);
    db->place = 0;
}

static void keep_waiting(struct db *db) {
    if (!db->place) db->place = new_place(db);
    if ((new_place(db) - db->place) >> WAKER_BITS < PATIENCE_US) return;
    for (uint64_t heir = token.heir; !heir || heir > db->place;)
        if (atomic_compare_exchange_weak(&token.heir, &heir, db->place)) break;
    PAUSE_POINT("overdue", "token");
}

static void wake_one(const struct db *db) {
    uint64_t heir = token.heir, sleepers = token.sleepers;
    uint64_t later = sleepers & -db->waker_bit, candidates = later ? later : sleepers;
    uint64_t bit = sleepers & (heir ? waker_bit_of(heir) : candidates & -candidates);
    if (bit && atomic_fetch_and(&token.sleepers, ~bit) & bit) wakers_wake(bit);
}

static bool use_if_taken(struct db *db) {
    ASSERT(!db->uses_token && db->held_count == 0 && mutex_none_held());
    if (!db_try_add_token(db)) return false;
    if (UNLIKELY(db->place)) stop_waiting(db);
    return true;
}

bool db_try_add_token(struct db *db) {
    ASSERT(!db->uses_token && !db->is_sharing);
    if (!db->has_token && !try_take(db)) return false;
    lock_rules_count_token(1);
    return db->uses_token = true;
}

bool db_try_take_token(struct db *db) {
    db->has_asked = true;
    for (unsigned spins = 0; !db->place && spins < BRIEF_SPINS; spins++) {
        if (use_if_taken(db)) return true;
        thread_relax();
    }
    if (use_if_taken(db)) return true;
    keep_waiting(db);
    token.sleepers |= db->waker_bit;
    return use_if_taken(db);
}

void db_take_token(struct db *db) {
    for (unsigned attempt = 0; !use_if_taken(db); attempt++) {
        keep_waiting(db);
        back_off(attempt);
    }
}

void db_stop_using_token(struct db *db) {
    ASSERT(db->uses_token && db->has_token && db->held_count == 0);
    lock_rules_count_token(-1);
    db->uses_token = false;
    if (!db->keeps_token) db_return_token(db);
}

bool db_end_idle_wait(struct db *db) {
    if (db->place && !db->has_asked) {
        stop_waiting(db);
        wake_one(db); /* It may have had the wake-up that another needs. */
    }
    db->has_asked = false;
    return !db->place;
}

void db_return_token(struct db *db) {
    if (LIKELY(!db->has_token) || db->uses_token) return;
    db->has_token = false;
    token.is_taken = false;
    if (token.sleepers) wake_one(db);
}

void db_keep_token(struct db *db, bool keeps) {
    db->keeps_token = keeps;
    if (!keeps) db_return_token(db);
}
