#include "store/locks/locks.h"

#include <sched.h>
#include <unistd.h>

#include "memory/memory.h"
#include "os/thread.h"
#include "store/changelog/effects.h"
#include "store/changelog/events.h"
#include "store/keyspace/context_layout.h"

enum {
    YIELDS = 64,
    NAP_US = 50,
    CLOCK_STEP_MS = 1000, /* A shard further ahead than this has seen the clock set back. */
};

struct shard shards[SHARD_COUNT];

static struct {
    void (*wake)(void *context);
    void *context;
} wakers[MAX_WAKERS];

struct db *db_create(void) {
    return memory_alloc_lines(sizeof(struct db));
}

void db_destroy(struct db *db) {
    buffer_free(&db->effects.drafts[0].bytes);
    memory_free(db);
}

void db_set_waker(struct db *db, unsigned id, void (*wake)(void *context), void *context) {
    wakers[id].wake = wake;
    wakers[id].context = context;
    db->waker_bit = 1ULL << id;
}

NOT_INLINE void db_wake(uint64_t waker_bits) {
    for (; waker_bits; waker_bits &= waker_bits - 1) {
        int id = __builtin_ctzll(waker_bits);
        wakers[id].wake(wakers[id].context);
    }
}

void back_off(unsigned attempt) {
    if (attempt < BRIEF_SPINS)
        thread_relax();
    else if (attempt < BRIEF_SPINS + YIELDS)
        sched_yield();
    else
        usleep(NAP_US);
}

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

/* A plain store, with no fence before the look at the sleepers: that is the race that can lose a
 * wake-up, and the price of an unlock that costs nothing. */
static void release(struct shard *shard) {
    atomic_store_explicit(&shard->owner, NULL, memory_order_release);
    if (UNLIKELY(atomic_load_explicit(&shard->sleepers, memory_order_relaxed)))
        db_wake(atomic_exchange(&shard->sleepers, 0));
}

static bool try_hold(struct db *db, unsigned number) {
    if (is_wanted(&shards[number]) || !claim(&shards[number], db)) return false;
    db->held[db->held_count++] = (uint8_t)number;
    return true;
}

static void release_held(struct db *db) {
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
    for (unsigned spins = 0; UNLIKELY(!try_hold(db, shard));)
        if (!await_briefly(db, &shards[shard], &spins)) return false;
    return true;
}

bool db_try_lock_key(struct db *db, struct slice key, uint64_t hash, struct lookup_hint hint) {
    if (!db_try_lock_shard(db, shard_of_hash(hash))) return false;
    db->known_key = key;
    db->known_hash = hash;
    db->hint = hint;
    db->known_table = NULL;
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
    unsigned spins = 0;
    for (struct shard *busy; (busy = try_hold_all(db, set));) {
        release_held(db);
        if (!await_briefly(db, busy, &spins)) return false;
    }
    return true;
}

bool db_holds(const struct db *db, unsigned shard) { return owner_of(&shards[shard]) == db; }

static NOT_INLINE void seize(struct db *db, unsigned number) {
    REQUIRE(db->uses_token); /* Otherwise a handler touched a key that its row does not name. */
    struct shard *shard = &shards[number];
    if (!claim(shard, db)) {
        shard->wanted = true;
        for (unsigned attempt = 0; owner_of(shard) || !claim(shard, db); attempt++)
            back_off(attempt);
        shard->wanted = false;
    }
    db->held[db->held_count++] = (uint8_t)number;
    shard->last_ms = MAX(shard->last_ms, db->now_ms); /* A long script's time lies far behind. */
}

struct shard *db_shard(struct db *db, unsigned number) {
    if (UNLIKELY(!db_holds(db, number))) seize(db, number);
    return &shards[number];
}

void db_lock_all(struct db *db) {
    for (unsigned number = 0; number < SHARD_COUNT; number++) db_shard(db, number);
}

void db_set_time(struct db *db, int64_t now_ms) {
    db->now_ms = now_ms;
    for (unsigned i = 0; i < db->held_count; i++) {
        struct shard *shard = &shards[db->held[i]];
        if (shard->last_ms < db->now_ms || shard->last_ms - db->now_ms > CLOCK_STEP_MS)
            shard->last_ms = db->now_ms;
        db->now_ms = shard->last_ms;
    }
}

void db_unlock(struct db *db) {
    if (UNLIKELY(db->unlock_note)) {
        db_observer.unlocking(db, db->unlock_note);
        db->unlock_note = NULL;
    }
    db_end_unit(db);
    db->known_key.data = NULL;
    release_held(db);
    if (LIKELY(!db->uses_token)) return;
    db->uses_token = false;
    if (!db->keeps_token) db_return_token(db);
}
