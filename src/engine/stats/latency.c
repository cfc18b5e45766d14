#include "engine/stats/latency.h"

#include "base/clock.h"
#include "base/macros.h"
#include "structures/tables/map.h"
#include "sync/mutex.h"

static _Atomic int64_t least_ms;

static struct mutex mutex = MUTEX(RANK_LEAF);
static struct map histories; /* Of struct latency_series. */

void latency_set_threshold(int64_t ms) { least_ms = ms; }
int64_t latency_threshold_ms(void) { return least_ms; }

static struct latency_sample *current_sample(struct latency_series *series) {
    int64_t now = clock_unix_ms() / 1000;
    struct latency_sample *samples = series->samples;
    if (series->count == 0 || samples[series->count - 1].unix_seconds != now) {
        if (series->count == LATENCY_SAMPLES)
            memmove(samples, samples + 1, --series->count * sizeof *samples);
        samples[series->count++] = (struct latency_sample){now};
    }
    return &samples[series->count - 1];
}

void latency_note(const char *event, int64_t ticks) {
    int64_t ms = ticks / clock_ticks_per_us() / 1000, threshold_ms = least_ms;
    if (!threshold_ms || ms < threshold_ms) return;
    mutex_lock(&mutex);
    struct latency_series *series = map_get(&histories, slice_of(event));
    if (!series) series = map_add(&histories, slice_of(event), sizeof *series);
    struct latency_sample *sample = current_sample(series);
    sample->ms = MAX(sample->ms, ms);
    series->worst_ms = MAX(series->worst_ms, ms);
    series->event = map_key(series);
    mutex_unlock(&mutex);
}

size_t latency_visit(const struct slice *event, latency_visitor *visit, void *context) {
    size_t count = 0;
    struct table_walk walk = {0};
    mutex_lock(&mutex);
    for (const struct latency_series *series; (series = map_next(&histories, &walk));) {
        if (event && !slice_equal(*event, series->event)) continue;
        visit(series, context);
        count++;
    }
    mutex_unlock(&mutex);
    return count;
}

size_t latency_forget(const struct slice *event) {
    mutex_lock(&mutex);
    size_t before = map_count(&histories);
    struct latency_series *series = event ? map_get(&histories, *event) : NULL;
    if (series) map_remove(&histories, series);
    if (!event) map_clear(&histories, NULL);
    size_t forgotten = before - map_count(&histories);
    mutex_unlock(&mutex);
    return forgotten;
}
