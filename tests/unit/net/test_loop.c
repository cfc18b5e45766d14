#include "base/clock.h"
#include "check.h"
#include "net/loop.h"

enum { TIMERS = 300 };

static int64_t last_due_us;
static int fired;

static void record_firing(struct timer *timer) {
    CHECK(timer->due_us >= last_due_us && timer->due_us <= clock_steady_us());
    last_due_us = timer->due_us;
    fired++;
}

static void test_timers_fire_in_order_unless_cancelled(void **state) {
    struct rng rng = seeded_rng();
    struct loop *loop = loop_create();
    struct timer timers[TIMERS] = {0};
    for (int step = 0; step < TIMERS * 10; step++) {
        struct timer *timer = &timers[rng_below(&rng, TIMERS)];
        timer->on_due =
            rng_below(&rng, 3) ? record_firing : NULL; /* NULL would crash if it fired. */
        if (timer->on_due)
            loop_set_timer(loop, timer, (int64_t)rng_below(&rng, 20));
        else
            loop_cancel_timer(loop, timer);
    }
    int expected = 0;
    for (int i = 0; i < TIMERS; i++) expected += timers[i].on_due != NULL;
    while (fired < expected) loop_turn(loop, -1);
    for (int i = 0; i < TIMERS; i++) CHECK(timers[i].place == 0);
    loop_destroy(loop);
}

RUN_TESTS(TEST(test_timers_fire_in_order_unless_cancelled))
