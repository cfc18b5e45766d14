/* options.h: the command line. */
#pragma once
#include "cli/connection/endpoint.h"
#include "cli/interface/render.h"

enum mode {
    MODE_COMMANDS,
    MODE_SCAN,
    MODE_BIG_KEYS,
    MODE_MEMORY_KEYS,
    MODE_STAT,
    MODE_LATENCY,
    MODE_LATENCY_HISTORY,
    MODE_PIPE,
    MODE_RDB,
    MODE_HELP,
    MODE_VERSION,
};

enum { FOR_EVER = -1, UNSAID = -2 };

struct options {
    enum mode mode;
    struct endpoint endpoint;
    struct style style;
    bool reads_last_word, stops_at_error;
    int64_t repeats; /* A count, FOR_EVER or UNSAID. */
    int64_t interval_us, pipe_timeout_us, scan_count, memory_samples;
    const char *script_path, *rdb_path, *pattern;
    char **words; /* What follows the options, up to a NULL. */
};

/* Returns the program's one set of options, or NULL after printing an error. */
const struct options *options_read(char **arguments);
void options_print_help(void);

/* Whether another round is due after `done` of them, when there are `usual` unless -r is given. */
static inline bool options_want_more(const struct options *options, int64_t done, int64_t usual) {
    int64_t wanted = options->repeats == UNSAID ? usual : options->repeats;
    return wanted == FOR_EVER || done < wanted;
}
