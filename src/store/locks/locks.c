#include "store/locks/locks.h"

#include "base/clock.h"
#include "os/thread.h"
#include "store/changelog/change_hooks.h"
#include "store/changelog/effects.h"
#include "store/changelog/events.h"
#include "store/keyspace/context_layout.h"
#include "store/keyspace/shard.h"
#include "store/locks/readers.h"
#include "sync/mutex.h"
#include "sync/pause_point.h"

enum { CLOCK_STEP_MS = 1000, LAST_TRIES = 2 };

static bool claim(struct shard *shard, struct db *db) {
    return atomic_compare_exchange_strong(&shard->owner, &(struct db *){NULL}, db);
}

static struct db *owner_of(const struct shard *shard) {
    return atomic_load_explicit(&shard->owner, memory_order_relaxed);
}

static bool is_wanted(const struct shard *shard) {
    return atomic_load_explicit(&shard->wanted, memory_order_relaxed);
}

static bool looks_free(const struct shard *shard) { return !owner_of(shard) && !is_wanted(shard); }

static int64_t clock_of(const struct shard *shard) {
    return atomic_load_explicit(&shard->last_ms, memory_order_relaxed);
}

static void set_clock(struct shard *shard, int64_t now_ms) {
    atomic_store_explicit(&shard->last_ms, now_ms, memory_order_relaxed);
}

/* For a shard that is locked late. A long script's time lies far behind. */
static void raise_clock(struct shard *shard, int64_t now_ms) {
    set_clock(shard, MAX(clock_of(shard), now_ms));
}

/* No fence separates a release from this look at the sleepers, which keeps an unlock cheap. So a
 * thread that is just going to sleep can miss its wake-up, and must also retry on a timer. */
static void wake_sleepers(struct shard *shard) {
    if (UNLIKELY(atomic_load_explicit(&shard->sleepers, memory_order_relaxed)))
        wakers_wake(atomic_exchange(&shard->sleepers, 0));
}

static void disown(struct shard *shard) {
    ASSERT(owner_of(shard));
    atomic_store_explicit(&shard->owner, NULL, memory_order_release);
}

static void note_held(struct db *db, unsigned number) {
    db->held[db->held_count++] = (uint8_t)number;
    lock_rules_count_shards(1);
}

static void release_held(struct db *db) {
    bool is_owner = !db->is_sharing;
    if (db->is_sharing) {
        readers_withdraw();
        db->is_sharing = false;
    }
    unsigned count = db->held_count;
    lock_rules_count_shards(-(int)count);
    db->held_count = 0;
    while (count) {
        struct shard *shard = &shards[db->held[--count]];
        if (is_owner) disown(shard);
        wake_sleepers(shard);
    }
}

void db_release_shards(struct db *db) { release_held(db); }

/* One try for one shard */

enum attempt { GOT_IT, IS_OWNED, IS_BEING_READ };

static NOT_INLINE bool outwait_readers(unsigned number) {
    for (unsigned spins = 0; spins < BRIEF_SPINS; spins++) {
        thread_relax();
        if (readers_have_left(number)) return true;
    }
    return false;
}

static enum attempt try_own(struct db *db, unsigned number) {
    ASSERT(!db->is_sharing);
    if (is_wanted(&shards[number]) || !claim(&shards[number], db)) return IS_OWNED;
    if (UNLIKELY(!readers_have_left(number)) && !outwait_readers(number)) {
        disown(&shards[number]);
        return IS_BEING_READ;
    }
    note_held(db, number);
    return GOT_IT;
}

/* It has been announced. */
static enum attempt try_share(struct db *db, unsigned number) {
    ASSERT(db->is_sharing);
    if (!readers_admit(number)) return IS_OWNED;
    note_held(db, number);
    return GOT_IT;
}

static enum attempt try_once(struct db *db, unsigned number, enum lock_mode mode) {
    ASSERT(db->held_count == 0);
    if (mode == LOCK_EXCLUSIVE) return try_own(db, number);
    db->is_sharing = true;
    readers_announce(number);
    return try_share(db, number);
}

bool db_try_glance(struct db *db, unsigned shard, enum lock_mode mode) {
    return try_once(db, shard, mode) == GOT_IT;
}

/* Several tries */

/* With nothing held, spends from `*spins` watching a busy shard. If they run out, asks for a
 * wake-up and fails. Readers have had their share of spins already. */
static NOT_INLINE bool await_briefly(struct db *db, unsigned number, enum attempt attempt,
                                     unsigned *spins) {
    struct shard *shard = &shards[number];
    if (attempt == IS_BEING_READ) {
        readers_hold_back(number);
        *spins += BRIEF_SPINS;
    }
    while (++*spins < BRIEF_SPINS) {
        thread_relax();
        if (looks_free(shard)) return true;
    }
    shard->sleepers |= db->waker_bit;
    return looks_free(shard) && *spins < BRIEF_SPINS + LAST_TRIES;
}

static bool try_lock_one(struct db *db, unsigned number, enum lock_mode mode) {
    for (unsigned spins = 0;;) {
        enum attempt attempt = try_once(db, number, mode);
        if (LIKELY(attempt == GOT_IT)) return true;
        release_held(db);
        if (!await_briefly(db, number, attempt, &spins)) return false;
    }
}

bool db_try_lock_shard(struct db *db, unsigned shard) {
    return try_lock_one(db, shard, LOCK_EXCLUSIVE);
}

bool db_try_add_shard(struct db *db, unsigned shard) {
    for (unsigned spins = 0; spins < BRIEF_SPINS; spins++, thread_relax()) {
        enum attempt attempt = looks_free(&shards[shard]) ? try_own(db, shard) : IS_OWNED;
        if (attempt == GOT_IT) raise_clock(&shards[shard], db->now_ms);
        if (attempt != IS_OWNED) return attempt == GOT_IT;
    }
    return false;
}

bool db_try_add_shards(struct db *db, const struct shard_set *set) {
    for (unsigned word = 0; word < COUNT_OF(set->bits); word++)
        for (uint64_t bits = set->bits[word]; bits; bits &= bits - 1) {
            unsigned shard = word * 64 + (unsigned)__builtin_ctzll(bits);
            if (db->is_sharing || (!db_owns(db, shard) && try_own(db, shard) != GOT_IT))
                return false;
        }
    return true;
}

void db_set_lone_key(struct db *db, struct key key, struct lookup_hint hint) {
    db->lone_key = key;
    db->hint = hint;
    db->found_in = NULL;
}

bool db_try_lock_key(struct db *db, struct key key, struct lookup_hint hint, enum lock_mode mode) {
    if (!try_lock_one(db, key.shard, mode)) return false;
    db_set_lone_key(db, key, hint);
    return true;
}

/* If it does not get them all, `*number` is the first that was busy. */
static enum attempt try_all(struct db *db, const struct shard_set *set, enum lock_mode mode,
                            unsigned *number) {
    db->is_sharing = mode == LOCK_SHARED;
    if (db->is_sharing) readers_announce_all(set);
    for (unsigned word = 0; word < COUNT_OF(set->bits); word++)
        for (uint64_t bits = set->bits[word]; bits; bits &= bits - 1) {
            *number = word * 64 + (unsigned)__builtin_ctzll(bits);
            enum attempt attempt = db->is_sharing ? try_share(db, *number) : try_own(db, *number);
            if (attempt != GOT_IT) return attempt;
        }
    return GOT_IT;
}

bool db_try_glance_at_all(struct db *db, const struct shard_set *set) {
    return try_all(db, set, LOCK_SHARED, &(unsigned){0}) == GOT_IT;
}

bool db_try_lock_shards(struct db *db, const struct shard_set *set, enum lock_mode mode) {
    ASSERT(db->held_count == 0);
    unsigned spins = 0, busy = 0;
    for (enum attempt attempt; (attempt = try_all(db, set, mode, &busy)) != GOT_IT;) {
        release_held(db);
        if (!await_briefly(db, busy, attempt, &spins)) return false;
    }
    return true;
}

/* Waiting */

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
    for (unsigned attempt = 0; !readers_have_left(number); attempt++) back_off(attempt);
    note_held(db, number);
    raise_clock(shard, db->now_ms);
}

struct shard *db_shard(struct db *db, unsigned number) {
    if (db->is_sharing)
        ASSERT_HOLDS(db, number);
    else if (UNLIKELY(!db_owns(db, number)))
        seize(db, number);
    return &shards[number];
}

void db_lock_all(struct db *db) {
    db_exclude_scripts(db);
    for (unsigned number = 0; number < SHARD_COUNT; number++) db_shard(db, number);
    journal_merge();
}

/* Time */

/* The caller's time may only be stale, so a large gap is checked against the clock itself. */
static bool clock_was_set_back(int64_t last_ms, int64_t now_ms) {
    return last_ms - now_ms > CLOCK_STEP_MS && last_ms - clock_unix_ms() > CLOCK_STEP_MS;
}

void db_set_time(struct db *db, int64_t now_ms) {
    for (unsigned i = 0; i < db->held_count; i++) {
        struct shard *shard = &shards[db->held[i]];
        int64_t last_ms = clock_of(shard);
        if (last_ms >= now_ms && LIKELY(!clock_was_set_back(last_ms, now_ms)))
            now_ms = last_ms;
        else if (!db->is_sharing)
            set_clock(shard, now_ms);
    }
    db->now_ms = now_ms;
}

void db_go_by_time(struct db *db, unsigned shard) {
    for (int64_t last_ms = clock_of(&shards[shard]); last_ms < db->now_ms;)
        if (atomic_compare_exchange_weak(&shards[shard].last_ms, &last_ms, db->now_ms)) break;
}

void db_unlock(struct db *db) {
    db_signal_unlock(db);
    change_hooks_after_keys(db);
    db_end_unit(db);
    db->lone_key.bytes.data = NULL;
    release_held(db);
    if (LIKELY(!db->uses_token)) return;
    script_lock_release(db);
    db_stop_using_token(db);
}
