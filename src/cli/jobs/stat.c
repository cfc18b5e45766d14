/* --stat: a row of figures from INFO at each interval. */
#include <inttypes.h>
#include <stdio.h>

#include "cli/jobs/jobs.h"
#include "cli/terminal/console.h"
#include "cli/terminal/interrupt.h"
#include "cli/terminal/text.h"
#include "text/number.h"

enum { ROWS_PER_HEADING = 20, USUAL_INTERVAL_US = 1000000, CELL_LIMIT = 48 };

static const char heading[] =
    "------- data ------ --------------------- load -------------------- - child -\n"
    "keys       mem      clients blocked requests            connections          \n";

static int64_t number_in(struct slice text) {
    int64_t number;
    return number_parse_int(text, &number) ? number : 0;
}

static int64_t field(const struct answer *info, const char *name) {
    return number_in(answer_info_field(info, name));
}

/* From lines such as "db0:keys=3,expires=0". */
static int64_t count_keys(struct slice info) {
    int64_t keys = 0;
    while (info.size) {
        struct slice line = slice_split(&info, '\n');
        if (slice_starts_with(slice_split(&line, ':'), S("db")) &&
            slice_is(slice_split(&line, '='), "keys"))
            keys += number_in(slice_split(&line, ','));
    }
    return keys;
}

static const char *background_work(const struct answer *info) {
    bool saves = field(info, "rdb_bgsave_in_progress");
    bool rewrites = field(info, "aof_rewrite_in_progress");
    if (field(info, "loading")) return "LOAD";
    if (saves) return rewrites ? "SAVE+AOF" : "SAVE";
    return rewrites ? "AOF" : "";
}

static void print_row(const struct answer *info, int64_t requests, int64_t new_requests) {
    struct buffer memory = {0};
    text_line(&memory, answer_info_field(info, "used_memory_human"));
    char load[CELL_LIMIT];
    snprintf(load, sizeof load, "%" PRId64 " (%+" PRId64 ")", requests, new_requests);
    console_print("%-10" PRId64 " %-8s %-7" PRId64 " %-7" PRId64 " %-19s %-11" PRId64 " %s\n",
                  count_keys(info->text), buffer_text(&memory), field(info, "connected_clients"),
                  field(info, "blocked_clients"), load, field(info, "total_connections_received"),
                  background_work(info));
    console_flush();
    buffer_free(&memory);
}

bool job_stat(struct session *session, const struct options *options) {
    int64_t earlier_requests = 0;
    for (int64_t row = 0; options_want_more(options, row, FOR_EVER); row++) {
        if (row) interrupt_sleep(options->interval_us ? options->interval_us : USUAL_INTERVAL_US);
        struct answer *info = session_ask(session, PHRASE(S("INFO")));
        if (!info) return false;
        if (row % ROWS_PER_HEADING == 0) console_write(slice_of(heading));
        int64_t requests = field(info, "total_commands_processed");
        print_row(info, requests, row ? requests - earlier_requests : 0);
        earlier_requests = requests;
        answer_free(info);
    }
    return true;
}
