/* --latency and --latency-history: how long PING takes. */
#include "base/clock.h"
#include "cli/jobs/jobs.h"
#include "cli/terminal/console.h"
#include "cli/terminal/interrupt.h"

enum { REST_US = 10000, REPORT_SPAN_US = 1000000, HISTORY_SPAN_US = 15000000 };

struct timings {
    int64_t least_us, most_us, total_us, count;
};

/* The bounds are whole milliseconds, rounded outwards so that the mean lies between them. */
static void print_timings(const struct timings *timings, enum layout layout) {
    long least = timings->least_us / 1000, most = (timings->most_us + 999) / 1000;
    long count = timings->count;
    double mean = (double)timings->total_us / 1000 / (double)count;
    if (layout == LAYOUT_HUMAN)
        console_print(ERASE_LINE "min: %ld, max: %ld, avg: %.2f (%ld samples)", least, most, mean,
                      count);
    else if (layout == LAYOUT_RAW)
        console_print("%ld %ld %.2f %ld\n", least, most, mean, count);
    else if (layout == LAYOUT_CSV)
        console_print("%ld,%ld,%.2f,%ld\n", least, most, mean, count);
    else
        console_print("{\"min\": %ld, \"max\": %ld, \"avg\": %.2f, \"count\": %ld}\n", least, most,
                      mean, count);
    console_flush();
}

static bool time_ping(struct session *session, struct timings *timings) {
    int64_t start_us = clock_steady_us();
    if (!session_tell(session, PHRASE(S("PING")))) return false;
    int64_t taken_us = clock_steady_us() - start_us;
    timings->least_us = MIN(timings->least_us, taken_us);
    timings->most_us = MAX(timings->most_us, taken_us);
    timings->total_us += taken_us;
    timings->count++;
    return true;
}

/* People see the figures as they change, and programs get them at the end. */
static bool report_span(struct session *session, int64_t span_us, enum layout layout) {
    struct timings timings = {.least_us = INT64_MAX};
    int64_t start_us = clock_steady_us(), passed_us;
    do {
        if (!time_ping(session, &timings)) return false;
        if (layout == LAYOUT_HUMAN) print_timings(&timings, layout);
        interrupt_sleep(REST_US);
    } while ((passed_us = clock_steady_us() - start_us) < span_us);
    if (layout == LAYOUT_HUMAN)
        console_print(" -- %.2f seconds range\n", (double)passed_us / 1e6);
    else
        print_timings(&timings, layout);
    return true;
}

bool job_latency(struct session *session, const struct options *options) {
    bool is_history = options->mode == MODE_LATENCY_HISTORY;
    int64_t span_us = is_history ? HISTORY_SPAN_US : REPORT_SPAN_US;
    if (options->interval_us) span_us = options->interval_us;
    if (!is_history && options->style.layout == LAYOUT_HUMAN) span_us = INT64_MAX;
    for (int64_t done = 0; options_want_more(options, done, is_history ? FOR_EVER : 1); done++)
        if (!report_span(session, span_us, options->style.layout)) return false;
    return true;
}
