#include "store/locks/locks.h"

#include "base/clock.h"
#include "os/thread.h"
#include "store/changelog/change_hooks.h"
#include "store/changelog/effects.h"
#include "store/changelog/events.h"
#include "store/keyspace/context_layout.h"
#include "store/keyspace/shard.h"
#include "sync/mutex.h"
#include "sync/pause_point.h"

enum { CLOCK_STEP_MS = 1000 };

static bool claim(struct shard *shard, struct db *db) {
    struct db *nobody = NULL;
    return atomic_compare_exchange_strong_explicit(&shard->owner, &nobody, db, memory_order_acquire,
                                                   memory_order_relaxed);
}

static struct db *owner_of(const struct shard *shard) {
    return atomic_load_explicit(&shard->owner, memory_order_relaxed);
}

static bool is_wanted(const struct shard *shard) {
    return atomic_load_explicit(&shard->wanted, memory_order_relaxed);
}

static bool looks_free(const struct shard *shard) { return !owner_of(shard) && !is_wanted(shard); }

/* No fence separates the store from the look at the sleepers, which keeps an unlock cheap. So a
 * thread that is just going to sleep can miss its wake-up, and must also retry on a timer. */
static void release(struct shard *shard) {
    ASSERT(owner_of(shard));
    atomic_store_explicit(&shard->owner, NULL, memory_order_release);
    if (UNLIKELY(atomic_load_explicit(&shard->sleepers, memory_order_relaxed)))
        wakers_wake(atomic_exchange(&shard->sleepers, 0));
}

static void note_held(struct db *db, unsigned number) {
    db->held[db->held_count++] = (uint8_t)number;
    lock_rules_count_shards(1);
}

static bool try_hold(struct db *db, unsigned number) {
    if (is_wanted(&shards[number]) || !claim(&shards[number], db)) return false;
    note_held(db, number);
    return true;
}

static void release_held(struct db *db) {
    lock_rules_count_shards(-(int)db->held_count);
    while (db->held_count) release(&shards[db->held[--db->held_count]]);
}

bool db_try_hold_shard(struct db *db, unsigned number) { return try_hold(db, number); }
void db_release_shards(struct db *db) { release_held(db); }

/* With nothing held, spends from `*spins` watching a busy shard. If they run out, asks for a
 * wake-up and fails. */
static NOT_INLINE bool await_briefly(struct db *db, struct shard *shard, unsigned *spins) {
    while (++*spins < BRIEF_SPINS) {
        thread_relax();
        if (looks_free(shard)) return true;
    }
    shard->sleepers |= db->waker_bit;
    return looks_free(shard) && *spins < 2 * BRIEF_SPINS;
}

bool db_try_lock_shard(struct db *db, unsigned shard) {
    ASSERT(db->held_count == 0);
    for (unsigned spins = 0; UNLIKELY(!try_hold(db, shard));)
        if (!await_briefly(db, &shards[shard], &spins)) return false;
    return true;
}

bool db_try_lock_key(struct db *db, struct key key, struct lookup_hint hint) {
    if (!db_try_lock_shard(db, key.shard)) return false;
    db->lone_key = key;
    db->hint = hint;
    db->found_in = NULL;
    return true;
}

/* Returns the first shard that was busy, or NULL if it got them all. */
static struct shard *try_hold_all(struct db *db, const struct shard_set *set) {
    for (unsigned word = 0; word < COUNT_OF(set->bits); word++)
        for (uint64_t bits = set->bits[word]; bits; bits &= bits - 1) {
            unsigned number = word * 64 + (unsigned)__builtin_ctzll(bits);
            if (!try_hold(db, number)) return &shards[number];
        }
    return NULL;
}

bool db_try_lock_shards(struct db *db, const struct shard_set *set) {
    ASSERT(db->held_count == 0);
    unsigned spins = 0;
    for (struct shard *busy; (busy = try_hold_all(db, set));) {
        release_held(db);
        if (!await_briefly(db, busy, &spins)) return false;
    }
    return true;
}

/* Marking the shard as wanted keeps a stream of short commands from starving the token's holder. */
static NOT_INLINE void seize(struct db *db, unsigned number) {
    REQUIRE(db->uses_token); /* Otherwise a handler touched a key that its row does not name. */
    ASSERT(mutex_none_held());
    struct shard *shard = &shards[number];
    if (!claim(shard, db)) {
        shard->wanted = true;
        PAUSE_POINT("awaiting", "shard");
        for (unsigned attempt = 0; owner_of(shard) || !claim(shard, db); attempt++)
            back_off(attempt);
        shard->wanted = false;
    }
    note_held(db, number);
    shard->last_ms = MAX(shard->last_ms, db->now_ms); /* A long script's time lies far behind. */
}

struct shard *db_shard(struct db *db, unsigned number) {
    if (UNLIKELY(!db_holds(db, number))) seize(db, number);
    return &shards[number];
}

void db_lock_all(struct db *db) {
    for (unsigned number = 0; number < SHARD_COUNT; number++) db_shard(db, number);
}

/* The caller's time may only be stale, so a large gap is checked against the clock itself. */
static bool clock_was_set_back(const struct shard *shard, int64_t now_ms) {
    return shard->last_ms - now_ms > CLOCK_STEP_MS &&
           shard->last_ms - clock_unix_ms() > CLOCK_STEP_MS;
}

void db_set_time(struct db *db, int64_t now_ms) {
    for (unsigned i = 0; i < db->held_count; i++) {
        struct shard *shard = &shards[db->held[i]];
        if (shard->last_ms < now_ms || UNLIKELY(clock_was_set_back(shard, now_ms)))
            shard->last_ms = now_ms;
        now_ms = shard->last_ms;
    }
    db->now_ms = now_ms;
}

void db_unlock(struct db *db) {
    db_signal_unlock(db);
    change_hooks_after_keys(db);
    db_end_unit(db);
    db->lone_key.bytes.data = NULL;
    release_held(db);
    if (UNLIKELY(db->uses_token)) db_stop_using_token(db);
}
