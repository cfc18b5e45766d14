#include "check.h"
#include "numerals.h"
#include "types/set/set_sieve.h"

/* Ids below INTEGERS spell integers, and those from FIRST_LONG on are too long for a pack. The
 * numerals lie on both sides of INTEGERS. */
enum { INTEGERS = 600, FIRST_LONG = 900, IDS = 1000, SETS = 5, ROUNDS = 300, NAME_LIMIT = 400 };
enum { FIRST_NUMERAL = INTEGERS - CANONICAL_NUMERALS, PLAIN_BASE = 1000 };

static struct slice name_of(size_t id) {
    static char names[IDS][NAME_LIMIT];
    if (id >= FIRST_NUMERAL && id < FIRST_NUMERAL + NUMERALS) return numeral(id - FIRST_NUMERAL);
    int width = id < FIRST_LONG ? 0 : (int)(id - FIRST_LONG) + 200;
    if (!names[id][0])
        snprintf(names[id], NAME_LIMIT, id < INTEGERS ? "%-*zu" : "%-*zu.", width, PLAIN_BASE + id);
    return slice_of(names[id]);
}

static size_t id_of(struct slice member) {
    size_t index = numeral_index(member), id = 0;
    if (index < NUMERALS) return FIRST_NUMERAL + index;
    for (size_t i = 0; i < member.size && member.data[i] >= '0'; i++)
        id = id * 10 + (size_t)(member.data[i] - '0');
    return id - PLAIN_BASE;
}

static void tick(struct slice member, void *context) {
    bool *seen = context;
    size_t id = id_of(member);
    CHECK(id < IDS && slice_equal(member, name_of(id)) && !seen[id]);
    seen[id] = true;
}

static void check_same(const bool *seen, const bool *model, size_t count) {
    CHECK(memcmp(seen, model, IDS) == 0);
    for (size_t id = 0; id < IDS; id++) count -= model[id];
    CHECK(count == 0);
}

/* Makes random changes, of a number and range that may lead to any encoding. */
static void churn(struct set *set, bool *model, struct rng *rng) {
    static const size_t steps[] = {0, 3, 100, 100, 700, 3000}, ends[] = {INTEGERS, FIRST_LONG, IDS};
    size_t end = ends[rng_below(rng, 3)];
    for (size_t step = steps[rng_below(rng, 6)]; step > 0; step--) {
        size_t id = rng_below(rng, end);
        bool add = rng_below(rng, 8);
        CHECK(set_contains(set, name_of(id)) == model[id]);
        CHECK((add ? set_add : set_remove)(set, name_of(id)) == (model[id] != add));
        model[id] = add;
    }
}

static void test_set_matches_model(void **state) {
    struct rng rng = seeded_rng();
    for (int round = 0; round < ROUNDS; round++) {
        struct set set = {0};
        bool model[IDS] = {false}, scanned[IDS] = {false}, popped[IDS] = {false};
        churn(&set, model, &rng);
        size_t count = set_count(&set);
        uint64_t cursor = 0;
        do cursor = set_scan(&set, cursor, tick, scanned);
        while (cursor);
        check_same(scanned, model, count);
        if (count == 0) continue;

        struct set copy = set_ops.copy((union value){.set = set}).set;
        set_clear(&set);
        while (copy.body) {
            char digits[INT_TEXT_LIMIT];
            struct slice member = set_random(&copy, &rng, digits);
            tick(member, popped);
            CHECK(set_remove(&copy, member));
        }
        check_same(popped, model, count);
    }
}

static void test_sieves_match_model(void **state) {
    struct rng rng = seeded_rng();
    for (int round = 0; round < ROUNDS; round++) {
        struct set sets[SETS] = {{0}};
        bool models[SETS][IDS] = {{false}}, in_all[IDS], only_first[IDS], seen[2][IDS] = {{false}};
        for (size_t i = 0; i < SETS; i++) churn(&sets[i], models[i], &rng);

        const struct set *chosen[SETS], *reordered[SETS];
        size_t count = 1 + rng_below(&rng, SETS);
        for (size_t i = 0; i < count; i++) {
            size_t which = rng_below(&rng, SETS);
            chosen[i] = reordered[i] = &sets[which];
            for (size_t id = 0; id < IDS; id++) {
                bool has = models[which][id];
                in_all[id] = i == 0 ? has : in_all[id] && has;
                only_first[id] = i == 0 ? has : only_first[id] && !has;
            }
        }
        size_t common = set_intersect(reordered, count, SIZE_MAX, tick, seen[0]);
        check_same(seen[0], in_all, common);
        CHECK(set_intersect(reordered, count, common / 2, NULL, NULL) == common / 2);
        check_same(seen[1], only_first, set_subtract(chosen, count, tick, seen[1]));
        for (size_t i = 0; i < SETS; i++) set_clear(&sets[i]);
    }
}

RUN_TESTS(TEST(test_set_matches_model), TEST(test_sieves_match_model))
