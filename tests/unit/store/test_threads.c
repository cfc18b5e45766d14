/* Real threads read and write a few shards, and log their writes. */
#include "check.h"
#include "os/thread.h"
#include "store/changelog/effects.h"
#include "store/locks/locks.h"

enum { THREADS = 4, USED_SHARDS = 3, STEPS = 20000, LARGE_UNIT = 200 * 1024 };

static int64_t written[USED_SHARDS][2]; /* Each pair is equal while its shard has no owner. */
static int64_t logged[USED_SHARDS];
static atomic_bool has_failed;

/* A unit says how many writes its shard has had. */
static void take(const struct effect_unit *units, size_t count) {
    for (const struct effect_unit *unit = units; unit < units + count; unit++) {
        const char *word = memchr(unit->commands.data, '#', unit->commands.size);
        if (strtoll(word + 1, NULL, 10) != ++logged[unit->shards[0]]) has_failed = true;
    }
}

static void write_shard(struct db *db, unsigned shard, bool is_large) {
    static const char padding[LARGE_UNIT];
    char word[32];
    written[shard][0]++;
    snprintf(word, sizeof word, "#%lld", (long long)written[shard][0]);
    DB_EFFECT(db, slice_of(word), (struct slice){padding, is_large ? LARGE_UNIT : 1});
    written[shard][1]++;
}

static void play(void *seed) {
    struct rng rng = rng_create(*(uint64_t *)seed);
    struct db *db = db_create();
    db_defer_merging(db);
    for (int step = 0; step < STEPS; step++) {
        unsigned shard = (unsigned)rng_below(&rng, USED_SHARDS);
        enum lock_mode mode = rng_below(&rng, 4) ? LOCK_SHARED : LOCK_EXCLUSIVE;
        struct shard_set set = {0};
        shard_set_add(&set, shard);
        if (mode == LOCK_SHARED) shard_set_add(&set, (unsigned)rng_below(&rng, USED_SHARDS));
        for (unsigned tries = 0; !db_try_lock_shards(db, &set, mode);) back_off(tries++);
        if (written[shard][0] != written[shard][1]) has_failed = true;
        if (mode == LOCK_EXCLUSIVE) write_shard(db, shard, rng_below(&rng, 500) == 0);
        db_unlock(db);
        if (rng_below(&rng, 100) == 0) journal_try_merge();
    }
    db_destroy(db);
}

static void test_readers_see_whole_writes_and_the_sink_gets_them_in_order(void **state) {
    static struct effect_sink sink = {STREAM_FOR_LOG, take};
    struct rng rng = seeded_rng();
    uint64_t seeds[THREADS];
    pthread_t threads[THREADS];
    effect_sink_attach(&sink, true);
    for (int i = 0; i < THREADS; i++) {
        seeds[i] = rng_next(&rng);
        threads[i] = thread_start("player", play, &seeds[i]);
    }
    for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
    effect_sink_attach(&sink, false);
    CHECK(!has_failed);
    for (int i = 0; i < USED_SHARDS; i++) CHECK(logged[i] > 0 && logged[i] == written[i][0]);
}

RUN_TESTS(TEST(test_readers_see_whole_writes_and_the_sink_gets_them_in_order))
