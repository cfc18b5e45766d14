#include "cli/cluster/gauge.h"

#include <inttypes.h>
#include <unistd.h>

#include "base/clock.h"
#include "cli/terminal/console.h"

enum { BAR_WIDTH = 20, LINE_PERIOD_MS = 5000 };

static double fraction_done(const struct gauge *gauge) {
    double of_task = gauge->all_keys > 0 ? (double)gauge->sent_keys / (double)gauge->all_keys : 0;
    return (gauge->moved_slots + gauge->moving_slots * MAX(0, MIN(of_task, 1))) / gauge->all_slots;
}

static void describe(const struct gauge *gauge, struct buffer *out) {
    buffer_printf(out, "%3d%%  %d of %d slots", (int)(100 * fraction_done(gauge)),
                  gauge->moved_slots, gauge->all_slots);
    if (gauge->all_keys > 0)
        buffer_printf(out, ", %" PRId64 " of %" PRId64 " keys", gauge->sent_keys, gauge->all_keys);
}

static void draw_bar(const struct gauge *gauge) {
    struct buffer line = {0};
    int filled = (int)(BAR_WIDTH * fraction_done(gauge));
    buffer_append_byte(&line, '[');
    for (int i = 0; i < BAR_WIDTH; i++) buffer_append_byte(&line, i < filled ? '#' : '.');
    buffer_append(&line, S("] "));
    describe(gauge, &line);
    console_progress("%s", buffer_text(&line));
    buffer_free(&line);
}

static void print_line(struct gauge *gauge) {
    struct buffer line = {0};
    describe(gauge, &line);
    console_print("  %s\n", buffer_text(&line));
    console_flush();
    buffer_free(&line);
    gauge->next_line_ms = clock_steady_ms() + LINE_PERIOD_MS;
}

void gauge_start_task(struct gauge *gauge, int slots) {
    gauge->moving_slots = slots;
    gauge->next_line_ms = clock_steady_ms() + LINE_PERIOD_MS;
}

void gauge_show(struct gauge *gauge) {
    draw_bar(gauge);
    if (!isatty(STDOUT_FILENO) && clock_steady_ms() >= gauge->next_line_ms) print_line(gauge);
}

void gauge_finish_task(struct gauge *gauge) {
    *gauge = (struct gauge){gauge->all_slots, gauge->moved_slots + gauge->moving_slots};
    if (!isatty(STDOUT_FILENO)) print_line(gauge);
}
