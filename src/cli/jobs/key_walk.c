#include "cli/jobs/key_walk.h"

#include <unistd.h>

#include "cli/jobs/jobs.h"
#include "cli/terminal/console.h"
#include "cli/terminal/interrupt.h"
#include "text/number.h"

bool key_walk(struct session *session, const struct options *options, int batches_per_rest,
              key_visitor *visit, void *context) {
    uint64_t cursor = 0, batches = 0;
    do {
        if (batches && batches % batches_per_rest == 0) interrupt_sleep(options->interval_us);
        batches++;
        struct answer *page = session_ask(session, PHRASE(S("SCAN"), UINT_SLICE(cursor), S("MATCH"),
                                                          slice_of(options->pattern), S("COUNT"),
                                                          INT_SLICE(options->scan_count)));
        if (!page) return false;
        bool goes_on = number_parse_uint(answer_at(page, 0)->text, &cursor)
                           ? visit(context, answer_at(page, 1))
                           : console_complain("SCAN failed: its reply has no cursor");
        answer_free(page);
        if (!goes_on) return false;
    } while (cursor);
    return true;
}

struct listing {
    const struct style *style;
    bool is_for_file; /* At the end of a pipe, grep or less may be using the terminal. */
    size_t count;
};

static bool list_keys(void *context, const struct answer *keys) {
    struct listing *listing = context;
    for (size_t i = 0; i < keys->parts.count; i++) render(answer_at(keys, i), listing->style);
    listing->count += keys->parts.count;
    if (listing->is_for_file) console_progress("Listed %zu keys", listing->count);
    return true;
}

bool job_scan(struct session *session, const struct options *options) {
    struct listing listing = {&options->style, lseek(STDOUT_FILENO, 0, SEEK_CUR) >= 0};
    return key_walk(session, options, 1, list_keys, &listing);
}
