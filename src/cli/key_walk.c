#include "cli/key_walk.h"

#include <unistd.h>

#include "base/number.h"
#include "cli/console.h"
#include "cli/interrupt.h"
#include "cli/jobs.h"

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
    size_t count;
};

static bool list_keys(void *context, const struct answer *keys) {
    struct listing *listing = context;
    for (size_t i = 0; i < keys->parts.count; i++) render(answer_at(keys, i), listing->style);
    listing->count += keys->parts.count;
    /* A reader such as grep may be writing to the same terminal. */
    if (lseek(STDOUT_FILENO, 0, SEEK_CUR) > 0) console_progress("Listed %zu keys", listing->count);
    return true;
}

bool job_scan(struct session *session, const struct options *options) {
    return key_walk(session, options, 1, list_keys, &(struct listing){&options->style});
}
