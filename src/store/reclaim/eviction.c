/* Each eviction samples a few keys from the next shards in turn, adds the best of them to a short
 * list, and then takes the best on that list. So it chooses among many more keys than it reads.
 *
 * A key's last use is known only to the second, and a busy cache can turn over faster than that. So
 * while no older key is in sight, those sampled are backdated by a second. A use undoes that, and
 * the keys that get none go first. */
#include "store/reclaim/eviction.h"

#include "settings/settings.h"
#include "store/entries/key_usage.h"
#include "store/entries/reaper.h"
#include "store/key_ref.h"
#include "store/keyspace/hidden_slots.h"
#include "store/keyspace/slot_lottery.h"

enum {
    LISTED = 16,
    MOST_DRAWS = 16,
    QUICK_BLOCKS = 8192, /* Up to this many are freed at once, since a write is waiting for them. */
};

_Atomic int64_t max_memory;
enum { MOST_SAMPLES = 64 };

static _Atomic int64_t least_samples = 5, spares_replica = true;

/* Its entry may have been freed since, so the address is only for finding it in the table. */
struct candidate {
    uint64_t score;
    struct key key; /* Without its bytes. */
    struct entry *entry;
    int db_id;
};

static _Thread_local struct shortlist {
    struct candidate candidates[LISTED]; /* In rising order. */
    size_t count;
    unsigned next_slot; /* Outside cluster mode, it only stands for its shard. */
} shortlist;

struct search {
    enum eviction_policy policy;
    int64_t now_ms;
    int db_id;
};

bool eviction_is_held(void) { return expiry_holds() & ~(spares_replica ? 0U : HOLD_REPLICA); }

/* Ranking */

static bool needs_deadline(enum eviction_policy policy) { return policy < EVICT_ALL_LRU; }

static bool is_random(enum eviction_policy policy) {
    return policy == EVICT_VOLATILE_RANDOM || policy == EVICT_ALL_RANDOM;
}

static bool is_eligible(const struct search *search, const struct entry *entry) {
    return entry->has_deadline || !needs_deadline(search->policy);
}

/* The random `lot` settles ties. Otherwise keys in some buckets would always go first. */
static uint64_t score_of_use(uint64_t rarity, int64_t idle_seconds, uint16_t lot) {
    return rarity << 48 | (uint64_t)idle_seconds << 16 | lot;
}

/* The higher, the sooner it goes. */
static uint64_t score_of(const struct search *search, const struct entry *entry, uint16_t lot) {
    int64_t later_ms = search->now_ms + 1000; /* Another thread's clock may be ahead. */
    if (is_random(search->policy)) return lot;
    if (search->policy == EVICT_VOLATILE_TTL) return UINT64_MAX - (uint64_t)entry_deadline(entry);
    uint64_t rarity =
        usage_counts_frequency() ? MAX_FREQUENCY - entry_frequency(entry, later_ms) : 0;
    return score_of_use(rarity, entry_idle_seconds(entry, later_ms), lot);
}

static bool lists_an_idle_key(void) {
    uint64_t just_used = score_of_use(0, 1, UINT16_MAX); /* As seen from a second later. */
    return shortlist.count && shortlist.candidates[shortlist.count - 1].score > just_used;
}

static void enlist(struct candidate candidate) {
    struct candidate *listed = shortlist.candidates;
    for (size_t i = 0; i < shortlist.count; i++)
        if (listed[i].entry == candidate.entry) return;
    if (shortlist.count == LISTED) memmove(listed, listed + 1, --shortlist.count * sizeof *listed);
    size_t at = shortlist.count++;
    for (; at > 0 && listed[at - 1].score > candidate.score; at--) listed[at] = listed[at - 1];
    listed[at] = candidate;
}

static bool consider(void *entry, void *context) {
    const struct search *search = context;
    if (!is_eligible(search, entry)) return false;
    uint64_t score = score_of(search, entry, (uint16_t)rng_next(rng_of_thread()));
    if (!lists_an_idle_key()) entry_backdate(entry, search->now_ms);
    if (shortlist.count == LISTED && score <= shortlist.candidates[0].score) return true;
    struct key key = key_make(entry_key(entry));
    key.bytes = (struct slice){0};
    enlist((struct candidate){score, key, entry, search->db_id});
    return true;
}

/* Sampling */

/* Samples each database, from its table for the given slot onward. */
static size_t sample_shard(struct search *search, unsigned shard, unsigned slot, size_t wanted) {
    const struct keyspaces *list = &shards[shard].keyspaces;
    bool only_due = needs_deadline(search->policy);
    size_t taken = 0;
    for (const struct keyspace *next = keyspaces_from(list, 0); next;
         next = keyspaces_from(list, keyspace_id_of(search->db_id + 1, 0))) {
        search->db_id = keyspace_db_id(next);
        size_t found = 0;
        for (int i = 0; i < keyspaces_per_database() && found < wanted; i++) {
            unsigned own = (slot + (unsigned)i * SHARD_COUNT) % SLOT_COUNT;
            const struct keyspace *keyspace =
                keyspaces_find(list, keyspace_id_of(search->db_id, own));
            if (keyspace && (keyspace->deadline_count || !only_due) && !slot_is_hidden(own))
                found += table_sample(keyspace->table, rng_of_thread(), wanted - found, only_due,
                                      consider, search);
        }
        taken += found;
    }
    return taken;
}

static void remake_lottery(struct db *db) {
    for (unsigned shard = 0; shard < SHARD_COUNT; shard++) {
        if (db_try_glance(db, shard, LOCK_SHARED)) slot_lottery_count(shard);
        db_release_shards(db);
    }
    slot_lottery_remake();
}

/* In cluster mode slots are drawn, so that one with most of the keys is not passed over. If that
 * finds too few keys, shards are taken in turn, so that none is. */
static unsigned next_slot(size_t tries) {
    int drawn =
        keys_have_slots && tries < MOST_DRAWS ? slot_lottery_draw(rng_of_thread()) : NO_SLOT;
    return drawn == NO_SLOT ? shortlist.next_slot++ % SLOT_COUNT : (unsigned)drawn;
}

/* An empty list is filled at once, or a thread's first eviction would choose among a few keys that
 * might all be hot. A busy shard is passed over, unless all the cold keys might be in it. */
static enum eviction_result sample(struct db *db, struct search *search) {
    size_t least = (size_t)MIN(least_samples, MOST_SAMPLES), taken = 0;
    size_t wanted = shortlist.count ? least : MAX(least, LISTED);
    bool has_skipped = false;
    if (keys_have_slots && slot_lottery_is_due()) remake_lottery(db);
    if (keys_have_slots && !slot_lottery_is_fair()) return EVICTION_LATER;
    size_t most_tries = SHARD_COUNT + (keys_have_slots ? MOST_DRAWS : 0);
    for (size_t tries = 0; tries < most_tries && taken < wanted; tries++) {
        unsigned slot = next_slot(tries), number = shard_of_slot(slot);
        if (db_try_add_shard(db, number)) {
            taken += sample_shard(search, number, slot, wanted - taken);
            db_unlock(db);
        } else if (slot_lottery_is_crowded(number)) {
            return EVICTION_LATER;
        } else {
            has_skipped = true;
        }
    }
    return taken || has_skipped ? EVICTION_DONE : EVICTION_EXHAUSTED;
}

/* Evicting */

static bool is_still_good(const struct search *search, struct candidate candidate) {
    const struct table *table = shard_table_for(candidate.db_id, candidate.key);
    struct entry *entry = candidate.entry;
    return table && table_holds(table, entry, candidate.key.hash) && is_eligible(search, entry) &&
           !slot_is_hidden(candidate.key.slot) &&
           score_of(search, entry, UINT16_MAX) >= candidate.score;
}

static size_t evict(struct db *db, struct entry *entry) {
    ASSERT(db->held_count == 1 && db->policy.expiry == EXPIRY_DELETE);
    size_t size = entry_memory(entry);
    struct key_ref ref = key_ref_at(db, entry_key(entry), entry);
    if (entry_is_expired(entry, db)) {
        key_ref_expire(&ref);
        return size;
    }
    entry = key_ref_evict(&ref);
    if (entry_blocks(entry) <= QUICK_BLOCKS)
        entry_free(entry);
    else
        reaper_free_entry(entry);
    return size;
}

enum eviction_result eviction_evict_one(struct db *db, int64_t now_ms, size_t *freed) {
    struct search search = {eviction_policy, now_ms};
    if (search.policy == EVICT_NOTHING) return EVICTION_EXHAUSTED;
    enum eviction_result sampling = sample(db, &search);
    if (sampling != EVICTION_DONE) return sampling;
    db->policy = (struct db_policy){.expiry = EXPIRY_DELETE};
    bool is_done = false;
    while (!is_done && shortlist.count) {
        struct candidate best = shortlist.candidates[shortlist.count - 1];
        bool is_locked = db_try_add_shard(db, best.key.shard);
        if (!is_locked && slot_lottery_is_crowded(best.key.shard)) break;
        shortlist.count--;
        if (!is_locked) continue;
        db_set_time(db, search.now_ms);
        db->db_id = best.db_id;
        is_done =
            search.policy == eviction_policy && !eviction_is_held() && is_still_good(&search, best);
        if (is_done) *freed += evict(db, best.entry);
        db_unlock(db);
    }
    return is_done ? EVICTION_DONE : EVICTION_LATER;
}

const struct setting eviction_settings[] = {
    {"maxmemory-samples", SETTING_INT, &least_samples, 1, INT32_MAX,
     .summary = "The fewest keys that are compared for each eviction. More than 64 counts as 64."},
    {"replica-ignore-maxmemory", SETTING_BOOL, &spares_replica, .alias = "slave-ignore-maxmemory",
     .summary = "Whether a replica leaves eviction to its master."},
    {0},
};
