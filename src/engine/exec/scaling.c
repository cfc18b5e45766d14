#include "engine/exec/scaling.h"

#include <stdbool.h>

#include "base/macros.h"

enum {
    FULL_WINDOWS = 2,    /* In a row, before a trial. */
    TRIAL_WINDOWS = 4,   /* The first goes to moving connections, and does not count. */
    PROVEN_WINDOWS = 40, /* A level that has lasted this long was worth trying. */
    FIRST_PAUSE_US = 20 * 1000,
    LONGEST_PAUSE_US = 640 * 1000,
};

static const double FULL = 0.9, QUIET = 0.5;
static const double LEAST_GAIN = 0.2; /* Of what the added workers could add at best. */
static const double NEWS = 0.3;       /* The weight of a window in the running mean. */

static unsigned workers_at(const struct scaling *scaling, unsigned level) {
    unsigned workers = 1;
    for (; level > 0; level--) workers += MAX(workers / 2, 1);
    return MIN(workers, scaling->most);
}

unsigned scaling_workers(const struct scaling *scaling) {
    return workers_at(scaling, scaling->level);
}

static void enter(struct scaling *scaling, unsigned level) {
    scaling->level = level;
    scaling->windows = scaling->full_windows = 0;
}

static bool pays(const struct scaling *scaling) {
    double growth = (double)scaling_workers(scaling) / workers_at(scaling, scaling->level - 1) - 1;
    return scaling->rate >= scaling->capacity[scaling->level - 1] * (1 + growth * LEAST_GAIN);
}

static void step_down(struct scaling *scaling) {
    int64_t longer = MIN(MAX(2 * scaling->pause_us, FIRST_PAUSE_US), LONGEST_PAUSE_US);
    scaling->pause_us = scaling->windows < PROVEN_WINDOWS ? longer : 0;
    scaling->paused_for_us = 0;
    enter(scaling, scaling->level - 1);
}

/* Noise mostly slows a window, so the capacity rises to a good one at once, and sinks slowly. */
static void note_full(struct scaling *scaling, double rate) {
    double *capacity = &scaling->capacity[scaling->level];
    *capacity =
        scaling->full_windows++ ? MAX(rate, *capacity + (rate - *capacity) * NEWS / 4) : rate;
}

void scaling_note(struct scaling *scaling, struct window window) {
    double rate = 1e6 * (double)window.commands / (double)window.length_us;
    scaling->rate = ++scaling->windows <= 2 ? rate : scaling->rate + (rate - scaling->rate) * NEWS;
    scaling->paused_for_us += window.length_us;
    if (window.busy >= FULL)
        note_full(scaling, rate);
    else
        scaling->full_windows = 0;

    if (scaling->level > 0 && scaling->windows < TRIAL_WINDOWS && window.busy >= QUIET / 4) return;
    if (scaling->level > 0 && !pays(scaling))
        step_down(scaling);
    else if (scaling->full_windows >= FULL_WINDOWS && scaling_workers(scaling) < scaling->most &&
             scaling->paused_for_us >= scaling->pause_us)
        enter(scaling, scaling->level + 1);
}
