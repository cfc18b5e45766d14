/* options.h: the command line. */
#pragma once
#include "cli/connection/endpoint.h"
#include "cli/interface/render.h"
#include "text/words.h"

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
    MODE_CLUSTER,
    MODE_HELP,
    MODE_VERSION,
};

enum { FOR_EVER = -1, UNSAID = -2 };

struct cluster_options {
    const char *action, *master_id;
    slice_vector arguments, weights;
    int64_t replicas, timeout_ms;
    double threshold_percent;
    bool is_confirmed, adds_replica, uses_empty_masters, simulates, searches_owners;
};

struct options {
    enum mode mode;
    struct endpoint endpoint;
    struct style style;
    struct cluster_options cluster;
    bool reads_last_word, stops_at_error, follows_redirects;
    int64_t repeats; /* A count, FOR_EVER or UNSAID. */
    int64_t interval_us, pipe_timeout_us, scan_count, memory_samples;
    const char *script_path, *rdb_path, *pattern;
    char **words; /* What follows the options, up to a NULL. */
};

/* Returns the program's one set of options, or NULL after printing an error. */
const struct options *options_read(char **arguments);
void options_print_help(void);
void options_print_cluster_help(void); /* Only the rows of the --cluster- options. */

static inline bool options_have_command(const struct options *options) {
    return *options->words || options->script_path;
}

/* Whether another round is due after `done` of them, when there are `usual` unless -r is given. */
static inline bool options_want_more(const struct options *options, int64_t done, int64_t usual) {
    int64_t wanted = options->repeats == UNSAID ? usual : options->repeats;
    return wanted == FOR_EVER || done < wanted;
}
