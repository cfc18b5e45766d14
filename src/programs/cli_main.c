/* cinnabar-cli */
#include <locale.h>
#include <signal.h>
#include <unistd.h>

#include "base/log.h"
#include "cli/cluster/manager.h"
#include "cli/jobs/jobs.h"
#include "cli/terminal/console.h"
#include "programs/link_name.h"

enum outcome { GOOD, BAD, MISUSED }; /* The exit status. */

static job *choose_job(const struct options *options) {
    switch (options->mode) {
    case MODE_SCAN: return job_scan;
    case MODE_BIG_KEYS:
    case MODE_MEMORY_KEYS: return job_biggest;
    case MODE_STAT: return job_stat;
    case MODE_LATENCY:
    case MODE_LATENCY_HISTORY: return job_latency;
    case MODE_PIPE: return job_pipe;
    case MODE_RDB: return job_download;
    default:
        if (options_have_command(options)) return job_arguments;
        return isatty(STDIN_FILENO) && isatty(STDOUT_FILENO) ? job_prompt : job_lines;
    }
}

/* Scripts that run redis-cli read the second word, to learn which Redis they have. */
static void print_version(void) {
    const char *version = link_version("cli");
    if (version)
        console_print("%s %s\n", LINK_NAME, version);
    else
        console_print("cinnabar-cli " CINNABAR_VERSION "\n");
}

static bool run(const struct options *options) {
    if (options->mode == MODE_HELP) return options_print_help(), true;
    if (options->mode == MODE_VERSION) return print_version(), true;
    if (options->mode == MODE_CLUSTER) return manager_run(options);
    struct session *session = session_open(&options->endpoint);
    if (!session) return false;
    bool is_good = choose_job(options)(session, options);
    session_close(session);
    return is_good;
}

/* Scripts that run redis-cli --cluster know no status but 0 and 1. */
static enum outcome outcome_of_misuse(char **arguments) {
    for (; *arguments; arguments++)
        if (strcmp(*arguments, "--cluster") == 0) return BAD;
    return MISUSED;
}

int main(int argc, char **argv) {
    setlocale(LC_CTYPE, "C.UTF-8"); /* Whatever LANG says: containers seldom set it. */
    signal(SIGPIPE, SIG_IGN);
    log_threshold = LOG_NOTHING; /* It would mix with the output. */
    const struct options *options = options_read(argv + (argc > 0));
    if (!options) return (int)outcome_of_misuse(argv);
    bool is_good = run(options);
    console_flush();
    return is_good ? GOOD : BAD;
}
