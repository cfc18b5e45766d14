#include "engine/stats/timings.h"

#include "base/clock.h"
#include "engine/registry/info.h"
#include "settings/settings.h"
#include "sync/counter.h"
#include "text/number.h"

enum { MAX_PERCENTILES = 64 };

static _Atomic int64_t is_on = true;
static struct percentiles {
    size_t count;
    double percents[MAX_PERCENTILES];
} shown = {3, {50, 99, 99.9}};

/* Each is allocated on first use. */
static _Atomic int64_t *_Atomic counts[THREAD_SLOTS][MAX_COMMANDS];
static struct histogram *at_reset[MAX_COMMANDS];

void timings_count(const struct known_command *command, int64_t ticks) {
    if (!is_on) return;
    _Atomic int64_t *own = counts[thread_slot][command->id];
    if (UNLIKELY(!own))
        counts[thread_slot][command->id] = own = memory_alloc_zeroed(sizeof(struct histogram));
    tally_add(&own[histogram_bucket((uint64_t)ticks)], 1);
}

/* Returns whether any thread has ever counted the command. */
static bool sum_threads(unsigned id, struct histogram *sum) {
    *sum = (struct histogram){0};
    bool is_used = false;
    for (unsigned slot = 0; slot < THREAD_SLOTS; slot++) {
        const _Atomic int64_t *theirs = counts[slot][id];
        for (unsigned i = 0; theirs && i < HISTOGRAM_BUCKETS; i++) sum->counts[i] += theirs[i];
        is_used |= theirs != NULL;
    }
    return is_used;
}

int64_t timings_read(const struct known_command *command, struct histogram *histogram) {
    if (!sum_threads(command->id, histogram)) return 0;
    const struct histogram *origin = at_reset[command->id];
    for (unsigned i = 0; origin && i < HISTOGRAM_BUCKETS; i++)
        histogram->counts[i] -= origin->counts[i];
    return histogram_total(histogram);
}

static void reset(void) {
    struct histogram sum;
    for (unsigned id = 0; id < registry_count(); id++) {
        if (!sum_threads(id, &sum)) continue;
        memory_free(at_reset[id]);
        at_reset[id] = memory_copy(&sum, sizeof sum);
    }
}

static void write_info(struct info *info) {
    struct histogram histogram;
    struct buffer figures = {0};
    for (unsigned id = 0; is_on && shown.count && id < registry_count(); id++) {
        if (!timings_read(registry_at(id), &histogram)) continue;
        figures.size = 0;
        for (size_t i = 0; i < shown.count; i++)
            buffer_printf(&figures, "%sp%.8g=%.3f", i ? "," : "", shown.percents[i],
                          (double)histogram_percentile(&histogram, shown.percents[i]) /
                              (double)clock_ticks_per_us());
        info_line(info, "latency_percentiles_usec_%s:%s", registry_at(id)->full_name,
                  buffer_text(&figures));
    }
    buffer_free(&figures);
}

const struct info_part timing_info[] = {{INFO_LATENCYSTATS, write_info, reset}, {0}};

static const char *parse_percentiles(struct slice text) {
    struct percentiles parsed = {0};
    while (text.size) {
        double percent;
        if (parsed.count == MAX_PERCENTILES ||
            !number_parse_double(slice_split(&text, ' '), &percent))
            return "Invalid latency-tracking-info-percentiles parameters";
        if (percent < 0 || percent > 100)
            return "latency-tracking-info-percentiles parameters should sit between [0.0,100.0]";
        parsed.percents[parsed.count++] = percent;
    }
    shown = parsed;
    return NULL;
}

static void format_percentiles(struct buffer *out) {
    for (size_t i = 0; i < shown.count; i++)
        buffer_printf(out, "%s%.8g", i ? " " : "", shown.percents[i]);
}

const struct setting timing_settings[] = {
    {"latency-tracking", SETTING_BOOL, &is_on,
     .summary = "Whether to keep a histogram of each command's running times."},
    {"latency-tracking-info-percentiles", SETTING_CUSTOM, .parse = parse_percentiles,
     .format = format_percentiles, .flags = SETTING_MANY_WORDS | SETTING_MAY_BE_BARE,
     .summary = "The percentiles that INFO latencystats shows."},
    {0},
};
