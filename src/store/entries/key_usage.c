/* The usage bits hold one of these, and each time wraps around:
 *
 *   | last use, in seconds: 22 |                   48 days
 *   | last use, in minutes: 14 | frequency: 8 |    11 days
 *
 * A frequency is logarithmic: the higher it is, the less likely a use is to raise it. */
#include "store/entries/key_usage.h"

#include "base/clock.h"
#include "base/macros.h"
#include "base/rng.h"
#include "settings/settings.h"
#include "store/entries/entry_layout.h"

enum {
    FREQUENCY_BITS = 8,
    SECONDS_MASK = (1 << USAGE_BITS) - 1,
    MINUTES_MASK = SECONDS_MASK >> FREQUENCY_BITS,
    LONGEST_GIVEN_IDLE = SECONDS_MASK - SECONDS_MASK / 8, /* Leaves it room to age. */
    MINUTES_AHEAD = 12 * 60,
    FIRST_FREQUENCY = 5, /* Above zero, so that a new key has time to prove itself. */
};

_Atomic int64_t eviction_policy = EVICT_NOTHING;
static _Atomic int64_t log_factor = 10, decay_minutes = 1;

static unsigned seconds_of(int64_t now_ms) { return (uint64_t)now_ms / 1000 & SECONDS_MASK; }
static unsigned minutes_of(int64_t now_ms) { return (uint64_t)now_ms / 60000 & MINUTES_MASK; }

static unsigned with_frequency(unsigned frequency, int64_t now_ms) {
    return minutes_of(now_ms) << FREQUENCY_BITS | frequency;
}

/* A use may lie a little ahead: a script's time stands still, and the clock can be set back. */
static unsigned time_since(unsigned use, unsigned now, unsigned mask, unsigned ahead) {
    unsigned elapsed = (now - use) & mask;
    return elapsed > mask - ahead ? 0 : elapsed;
}

static unsigned idle_minutes(const struct entry *entry, int64_t now_ms) {
    return time_since(entry_usage_bits(entry) >> FREQUENCY_BITS, minutes_of(now_ms), MINUTES_MASK,
                      MINUTES_AHEAD);
}

int64_t entry_idle_seconds(const struct entry *entry, int64_t now_ms) {
    if (usage_counts_frequency()) return idle_minutes(entry, now_ms) * 60L;
    return time_since(entry_usage_bits(entry), seconds_of(now_ms), SECONDS_MASK,
                      MINUTES_AHEAD * 60);
}

unsigned entry_frequency(const struct entry *entry, int64_t now_ms) {
    unsigned frequency = entry_usage_bits(entry) & MAX_FREQUENCY,
             idle = idle_minutes(entry, now_ms);
    unsigned period = (unsigned)decay_minutes;
    unsigned decay = idle && period ? idle / period : 0;
    return frequency - MIN(frequency, decay);
}

static NOT_INLINE unsigned after_one_more_use(const struct entry *entry, int64_t now_ms) {
    unsigned frequency = entry_frequency(entry, now_ms);
    uint64_t earned = frequency - MIN(frequency, FIRST_FREQUENCY);
    uint64_t odds = earned * (uint64_t)log_factor + 1;
    frequency += frequency < MAX_FREQUENCY && rng_below(rng_of_thread(), odds) == 0;
    return with_frequency(frequency, now_ms);
}

void entry_note_creation(struct entry *entry, int64_t now_ms) {
    entry_set_usage_bits(entry, usage_counts_frequency() ? with_frequency(FIRST_FREQUENCY, now_ms)
                                                         : seconds_of(now_ms));
}

unsigned entry_usage_after_use(const struct entry *entry, int64_t now_ms) {
    if (UNLIKELY(usage_counts_only_changes())) return entry_usage_bits(entry);
    return UNLIKELY(usage_counts_frequency()) ? after_one_more_use(entry, now_ms)
                                              : seconds_of(now_ms);
}

static bool usage_counts_time(void) {
    int64_t policy = eviction_policy;
    return policy == EVICT_VOLATILE_LRU || policy == EVICT_ALL_LRU || usage_counts_only_changes();
}

void entry_backdate(struct entry *entry, int64_t now_ms) {
    if (usage_counts_time() && entry_usage_bits(entry) == seconds_of(now_ms))
        entry_set_usage_bits(entry, seconds_of(now_ms - 1000));
}

struct rdb_usage entry_usage(const struct entry *entry) {
    if (usage_counts_frequency())
        return (struct rdb_usage){USAGE_FREQUENCY, entry_frequency(entry, clock_unix_ms())};
    if (usage_counts_time())
        return (struct rdb_usage){USAGE_IDLE_SECONDS, entry_idle_seconds(entry, clock_unix_ms())};
    return (struct rdb_usage){USAGE_UNKNOWN};
}

void entry_set_usage(struct entry *entry, struct rdb_usage usage, int64_t now_ms) {
    if (usage.kind != (usage_counts_frequency() ? USAGE_FREQUENCY : USAGE_IDLE_SECONDS))
        entry_note_creation(entry, now_ms);
    else if (usage.kind == USAGE_FREQUENCY)
        entry_set_usage_bits(entry, with_frequency((unsigned)usage.amount, now_ms));
    else
        entry_set_usage_bits(entry, (seconds_of(now_ms) - MIN(usage.amount, LONGEST_GIVEN_IDLE)) &
                                        SECONDS_MASK);
}

const struct setting usage_settings[] = {
    {"lfu-log-factor", SETTING_INT, &log_factor, 0, INT32_MAX,
     .summary = "The higher, the more uses it takes to raise a key's frequency."},
    {"lfu-decay-time", SETTING_INT, &decay_minutes, 0, INT32_MAX,
     .summary = "The idle minutes that lower a key's frequency by one. 0 keeps it."},
    {0},
};
