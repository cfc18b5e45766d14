/* A made-up machine runs a made-up load, window by window. */
#include "base/macros.h"
#include "check.h"
#include "engine/workers/scaling.h"

enum { WINDOW_US = 5000, WINDOWS = 2000, MOST = 32 };

struct load {
    double offered;  /* In workers' worth. */
    double parallel; /* How many workers it can keep usefully busy. */
};

/* Returns the share of windows in which the number of workers was within the bounds. */
static double share_within(struct scaling *scaling, struct load load, unsigned low, unsigned high) {
    int within = 0;
    for (int i = 0; i < WINDOWS; i++) {
        unsigned workers = scaling_workers(scaling);
        double able = MIN(workers, load.parallel), done = MIN(load.offered, able);
        double noise = 1 - 0.002 * (double)rng_below(rng_of_thread(), 100);
        scaling_note(scaling, (struct window){WINDOW_US, (int64_t)(10000 * done * noise),
                                              done / able, workers * done / able});
        within += workers >= low && workers <= high;
    }
    return (double)within / WINDOWS;
}

static void test_a_load_that_one_worker_can_carry_gets_one(void **state) {
    seeded_rng();
    CHECK(share_within(&(struct scaling){MOST}, (struct load){0.8, MOST}, 1, 1) == 1);
}

static void test_workers_are_added_as_needed_and_then_let_go(void **state) {
    struct scaling scaling = {MOST};
    CHECK(share_within(&scaling, (struct load){5, MOST}, 6, 9) > 0.95);
    CHECK(share_within(&scaling, (struct load){100, MOST}, 19, MOST) > 0.95);
    CHECK(share_within(&scaling, (struct load){1.6, MOST}, 2, 2) > 0.95);
    CHECK(share_within(&scaling, (struct load){0.1, MOST}, 1, 1) > 0.95);
}

static void test_workers_that_do_not_help_are_seldom_tried(void **state) {
    struct scaling scaling = {MOST};
    CHECK(share_within(&scaling, (struct load){100, 1}, 1, 1) > 0.9);
    CHECK(share_within(&scaling, (struct load){100, 4}, 3, 4) > 0.85);
}

RUN_TESTS(TEST(test_a_load_that_one_worker_can_carry_gets_one),
          TEST(test_workers_are_added_as_needed_and_then_let_go),
          TEST(test_workers_that_do_not_help_are_seldom_tried))
