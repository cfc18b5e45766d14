#include "server/process/oom_score.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/log.h"
#include "os/files.h"
#include "replication/state/role.h"
#include "settings/settings.h"
#include "sync/mutex.h"
#include "text/number.h"

enum { HIGHEST_SCORE = 1000, HIGHEST_VALUE = 2000, UNTOUCHED = INT32_MAX };
enum { MODE_NO, MODE_YES, MODE_RELATIVE, MODE_ABSOLUTE };
enum { FOR_MASTER, FOR_REPLICA, FOR_CHILD, VALUES }; /* Nothing forks, so the last is unused. */

static const char *const modes[] = {"no", "yes", "relative", "absolute", NULL};
static const char score_path[] = "/proc/self/oom_score_adj";

static _Atomic int64_t mode, values[VALUES] = {0, 200, 800};

static struct mutex mutex = MUTEX(RANK_LEAF); /* Over these two. */
static int64_t original;                      /* The score before it was touched. */
static int64_t requested = UNTOUCHED;         /* Even in vain, so that a refusal is logged once. */

/* These two return 0 or an errno. */

static int read_score(int64_t *score) {
    int fd = open(score_path, O_RDONLY | O_CLOEXEC);
    if (fd < 0) return errno;
    char text[INT_TEXT_LIMIT] = "";
    int failure = read(fd, text, sizeof text - 1) < 0 ? errno : 0;
    close(fd);
    *score = strtol(text, NULL, 10);
    return failure;
}

static int write_score(int64_t score) {
    int fd = open(score_path, O_WRONLY | O_CLOEXEC);
    if (fd < 0) return errno;
    int failure = files_write_all(fd, INT_SLICE(score));
    close(fd);
    return failure;
}

static int64_t wanted_score(void) {
    if (mode == MODE_NO) return UNTOUCHED;
    int64_t score = values[role_is_replica() ? FOR_REPLICA : FOR_MASTER];
    if (mode != MODE_ABSOLUTE) score += original;
    return MAX(MIN(score, HIGHEST_SCORE), -HIGHEST_SCORE);
}

/* Returns false if the kernel refuses. Unless it `insists`, it does not ask twice for one score. */
static bool adjust(bool insists) {
    if (mode == MODE_RELATIVE) /* A synonym. */
        atomic_compare_exchange_strong(&mode, &(int64_t){MODE_RELATIVE}, MODE_YES);
    mutex_lock(&mutex);
    int failure = mode != MODE_NO && requested == UNTOUCHED ? read_score(&original) : 0;
    int64_t score = wanted_score();
    if (!failure && (score != requested || (insists && score != UNTOUCHED)))
        failure = write_score(score == UNTOUCHED ? original : score);
    requested = score;
    mutex_unlock(&mutex);
    if (failure) log_write(LOG_WARNING, "Cannot change %s: %s", score_path, strerror(failure));
    return !failure;
}

void oom_score_update(void) { adjust(false); }

static const char *apply(void) {
    return adjust(true) ? NULL : "Failed to set current oom_score_adj. Check server logs.";
}

static const char *parse_values(struct slice text) {
    size_t spaces = 0;
    for (size_t i = 0; i < text.size; i++) spaces += text.data[i] == ' ';
    if (spaces != VALUES - 1) return "wrong number of arguments";
    int64_t parsed[VALUES];
    for (int i = 0; i < VALUES; i++) {
        struct slice word = slice_split(&text, ' ');
        if (!number_parse_int(slice_skip(word, slice_starts_with(word, S("+"))), &parsed[i]) ||
            parsed[i] < -HIGHEST_VALUE || parsed[i] > HIGHEST_VALUE)
            return "Invalid oom-score-adj-values, elements must be between -2000 and 2000.";
    }
    for (int i = 0; i < VALUES; i++) values[i] = parsed[i];
    return NULL;
}

static void format_values(struct buffer *out) {
    for (int i = 0; i < VALUES; i++) buffer_printf(out, "%s%d", i ? " " : "", (int)values[i]);
}

// clang-format off
const struct setting oom_score_settings[] = {
    {"oom-score-adj", SETTING_CHOICE, &mode, .choices = modes, .apply = apply,
     .summary = "Whether to set the score by which the kernel's OOM killer chooses. `yes` and "
                "`relative` add to the score that the server started with."},
    {"oom-score-adj-values", SETTING_CUSTOM, .parse = parse_values, .format = format_values,
     .flags = SETTING_MANY_WORDS, .apply = apply,
     .summary = "That score for a master, for a replica, and for a child process, of which there "
                "are none."},
    {0},
};
// clang-format on
