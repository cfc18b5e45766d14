#include "engine/exec/replay_errors.h"

#include "settings/settings.h"

enum { SHOWN_ERROR = 200 };

enum { IGNORE, STOP, STOP_ON_REPLICAS };
static const char *const behaviour_names[] = {"ignore", "panic", "panic-on-replicas", NULL};
static _Atomic int64_t behaviour;

struct slice replay_error_in(struct slice reply) {
    return slice_head(slice_skip(slice_split(&reply, '\r'), 1), SHOWN_ERROR);
}

/* These errors mean that this server cannot run a command that worked where it came from. */
static bool is_unsupported_here(struct slice error) {
    static const char *const openings[] = {
        "ERR syntax",         "ERR unknown",      "ERR wrong number", "ERR DB index",
        "ERR string exceeds", "ERR DUMP payload", "ERR Bad data",     "OOM"};
    for (size_t i = 0; i < COUNT_OF(openings); i++)
        if (slice_starts_with(error, slice_of(openings[i]))) return true;
    return false;
}

bool replay_may_skip(struct slice error, enum replay_source source) {
    bool is_allowed =
        behaviour == IGNORE || (behaviour == STOP_ON_REPLICAS && source == REPLAY_OF_LOG);
    return is_allowed && !is_unsupported_here(error);
}

// clang-format off
const struct setting replay_error_settings[] = {
    {"propagation-error-behavior", SETTING_CHOICE, &behaviour, .choices = behaviour_names,
     .summary = "Whether a command that fails in the log, or on a writable replica, is skipped. "
                "If not, it stops the start or halts replication."},
    {0},
};
// clang-format on
