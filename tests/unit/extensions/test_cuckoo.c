#include "extensions/cuckoo/cuckoo_chunks.h"
#include "extensions/cuckoo/cuckoo_type.h"
#include "sketch_checks.h"
#include "structures/blob.h"

enum { ROOM = 1 << 24, ITEMS = 600 };

static const struct cuckoo_limits roomy = {ROOM, SIZE_MAX};

static struct cuckoo created(struct cuckoo_plan plan) {
    struct cuckoo cuckoo;
    CHECK(cuckoo_create(&cuckoo, plan, ROOM));
    return cuckoo;
}

static uint64_t hashed(const struct cuckoo *cuckoo, uint64_t number) {
    struct slice item = UINT_SLICE(number);
    uint64_t hash;
    cuckoo_hash(cuckoo, &item, 1, &hash);
    return hash;
}

static uint64_t used_slots(const struct cuckoo *cuckoo) {
    uint64_t used = 0;
    for (size_t i = 0; i < cuckoo_header(cuckoo).layer_count; i++) {
        struct slice slots = blob_slice(cuckoo_layer(cuckoo, i));
        for (size_t slot = 0; slot < slots.size; slot++) used += slots.data[slot] != 0;
    }
    return used;
}

static void check_against(const struct cuckoo *cuckoo, const uint64_t *copies) {
    uint64_t total = 0;
    for (uint64_t item = 0; item < ITEMS; item++) {
        CHECK(cuckoo_count(cuckoo, hashed(cuckoo, item)) >= copies[item]);
        CHECK(!copies[item] || cuckoo_contains(cuckoo, hashed(cuckoo, item)));
        total += copies[item];
    }
    CHECK(cuckoo_header(cuckoo).items == total && used_slots(cuckoo) == total);
}

/* It fills and drains by turns. */
static void run_model(struct cuckoo_plan plan, struct rng *rng) {
    struct cuckoo cuckoo = created(plan);
    struct ordeal ordeal = ordeal_start(cuckoo_type.id, &cuckoo);
    uint64_t copies[ITEMS] = {0}, most_layers = 0, refusals = 0;
    for (int step = 0; step < 8000; step++) {
        uint64_t item = rng_below(rng, ITEMS), hash = hashed(&cuckoo, item);
        if (step % 4000 < 1000 || rng_below(rng, 50) == 0) {
            enum cuckoo_result result = cuckoo_add(&cuckoo, hash, roomy);
            if (result == CUCKOO_OK)
                CHECK(cuckoo_add(ordeal_replica(&ordeal), hash, roomy) == result);
            copies[item] += result == CUCKOO_OK;
            refusals += result != CUCKOO_OK;
        } else if (copies[item]) {
            CHECK(cuckoo_delete(&cuckoo, hash) && cuckoo_delete(ordeal_replica(&ordeal), hash));
            copies[item]--;
        }
        most_layers = MAX(most_layers, cuckoo_header(&cuckoo).layer_count);
        if (rng_below(rng, 300)) continue;
        cuckoo_shrink(&cuckoo);
        cuckoo_shrink(ordeal_replica(&ordeal));
        ordeal_step(&ordeal, rng);
        check_against(&cuckoo, copies);
    }
    CHECK(plan.growth ? !refusals && cuckoo_header(&cuckoo).layer_count < most_layers : refusals);
    ordeal_end(&ordeal);
}

static void test_no_item_is_lost_or_made_up(void **state) {
    struct rng rng = seeded_rng();
    const struct cuckoo_plan plans[] = {
        {64, 2, 20, 1}, {16, 1, 5, 2}, {100, 3, 50, 0}, {40, 20, 7, 3}};
    for (size_t i = 0; i < COUNT_OF(plans); i++) run_model(plans[i], &rng);
}

static void test_false_positives_are_as_rare_as_the_fingerprints_allow(void **state) {
    struct cuckoo cuckoo = created((struct cuckoo_plan){16384, 2, 500, 0});
    uint64_t added = 0, found = 0;
    while (cuckoo_add(&cuckoo, hashed(&cuckoo, added), roomy) == CUCKOO_OK) added++;
    for (uint64_t i = 1; i <= 50000; i++) found += cuckoo_contains(&cuckoo, hashed(&cuckoo, -i));
    CHECK(added > 16384 * 7 / 10 && found < 50000 * 4 / 255);
    cuckoo_free(&cuckoo);
}

static void test_limits_come_before_memory(void **state) {
    struct cuckoo cuckoo = {0};
    CHECK(!cuckoo_create(&cuckoo, (struct cuckoo_plan){1 << 30, 2, 20, 1}, ROOM) && !cuckoo.body);
    const struct cuckoo_limits limits[] = {{200, SIZE_MAX}, {ROOM, 3}};
    for (size_t i = 0; i < COUNT_OF(limits); i++) {
        cuckoo = created((struct cuckoo_plan){64, 2, 20, 1});
        for (int copy = 0; copy < 12; copy++) CHECK(cuckoo_add(&cuckoo, 7, limits[i]) == CUCKOO_OK);
        CHECK(cuckoo_add(&cuckoo, 7, limits[i]) == CUCKOO_TOO_LARGE);
        CHECK(cuckoo_count(&cuckoo, 7) == 12);
        cuckoo_free(&cuckoo);
    }
    CHECK(cuckoo_size_for((struct cuckoo_header){3, 8, 0, 0, 4, 1, 2}) == 32 + 64 + 128);
    CHECK(cuckoo_size_for((struct cuckoo_header){65535, 8, 0, 0, 4, 1, 32768}) == SIZE_MAX);
}

static void add_one(void *cuckoo) { CHECK(cuckoo_add(cuckoo, 7, roomy) == CUCKOO_OK); }

static void test_a_twin_shares_the_slots(void **state) {
    struct cuckoo cuckoo = created((struct cuckoo_plan){1 << 20, 2, 20, 1});
    CHECK(cost_of_twin(&cuckoo_ops, &cuckoo, add_one) < 1 << 15);
}

RUN_TESTS(TEST(test_no_item_is_lost_or_made_up),
          TEST(test_false_positives_are_as_rare_as_the_fingerprints_allow),
          TEST(test_limits_come_before_memory), TEST(test_a_twin_shares_the_slots))
