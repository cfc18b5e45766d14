#include "engine/workers/scaling.h"

#include <stdbool.h>

#include "base/macros.h"

enum {
    FULL_WINDOWS = 2,    /* In a row, before a trial. */
    TRIAL_WINDOWS = 4,   /* The first goes to moving connections, and does not count. */
    PROVEN_WINDOWS = 40, /* A level that has lasted this long was worth trying. */
    FIRST_PAUSE_US = 20 * 1000,
    LONGEST_PAUSE_US = 640 * 1000,
};

static const double FULL = 0.9, QUIET = 0.25, LEAST_CPU_SHARE = 0.5;
static const double ANOTHER_LOAD = 1.5; /* A capacity that differs by this factor is another's. */
static const double NEWS = 0.3;         /* The weight of a window in the running means. */

/* Added workers must repay this much of the time that they spend, and of all that they have. */
static const double LEAST_RETURN = 0.3, LEAST_GAIN = 0.1;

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
    double growth = (double)scaling_workers(scaling) / workers_at(scaling, scaling->level - 1);
    double gain = MAX((growth * scaling->busy - 1) * LEAST_RETURN, (growth - 1) * LEAST_GAIN);
    /* The load may have become lighter. Fewer workers do at least as much with each CPU. */
    double per_cpu = scaling->rate / MAX(scaling->cpus, LEAST_CPU_SHARE);
    double capacity = MAX(scaling->capacity[scaling->level - 1],
                          per_cpu * workers_at(scaling, scaling->level - 1));
    return scaling->rate >= capacity * (1 + gain);
}

/* A load that has merely ended says nothing against the workers that it had. */
static void step_down(struct scaling *scaling, bool has_ended) {
    int64_t longer = MIN(MAX(2 * scaling->pause_us, FIRST_PAUSE_US), LONGEST_PAUSE_US);
    if (scaling->windows >= PROVEN_WINDOWS)
        scaling->pause_us = 0;
    else if (!has_ended)
        scaling->pause_us = longer;
    scaling->full_for_us = 0;
    scaling->failed_capacity = scaling->capacity[scaling->level - 1];
    enter(scaling, scaling->level - 1);
}

/* Noise mostly slows a window, so the capacity rises to a good one at once, and sinks slowly. A
 * worker that has just woken often shares its client's CPU for a while, and can do more than that.
 */
static void note_full(struct scaling *scaling, double rate, struct window window) {
    double cpu_share = window.cpus / (scaling_workers(scaling) * window.busy);
    double able = rate / MAX(MIN(cpu_share, 1), LEAST_CPU_SHARE);
    double *capacity = &scaling->capacity[scaling->level];
    double sunk = *capacity + (able - *capacity) * NEWS / 4;
    *capacity = scaling->full_windows++ ? MAX(able, sunk) : able;
    scaling->full_for_us += window.length_us;
}

static bool is_due_for_trial(const struct scaling *scaling) {
    double change = scaling->capacity[scaling->level] / MAX(scaling->failed_capacity, 1);
    return scaling->full_windows >= FULL_WINDOWS && scaling_workers(scaling) < scaling->most &&
           (scaling->full_for_us >= scaling->pause_us || change > ANOTHER_LOAD ||
            change < 1 / ANOTHER_LOAD);
}

void scaling_note(struct scaling *scaling, struct window window) {
    double rate = 1e6 * (double)window.commands / (double)window.length_us;
    double weight = ++scaling->windows <= 2 ? 1 : NEWS;
    scaling->rate += (rate - scaling->rate) * weight;
    scaling->busy += (window.busy - scaling->busy) * weight;
    scaling->cpus += (window.cpus - scaling->cpus) * weight;
    if (window.busy >= FULL)
        note_full(scaling, rate, window);
    else
        scaling->full_windows = 0;

    bool has_ended = window.busy < QUIET;
    if (scaling->level > 0 && scaling->windows < TRIAL_WINDOWS && !has_ended) return;
    if (scaling->level > 0 && !pays(scaling))
        step_down(scaling, has_ended);
    else if (is_due_for_trial(scaling))
        enter(scaling, scaling->level + 1);
}
