#include "replication/state/timeout.h"

#include "settings/settings.h"

static _Atomic int64_t timeout_seconds = 60;

int64_t replication_timeout_ms(void) { return timeout_seconds * 1000; }

// clang-format off
const struct setting timeout_settings[] = {
    {"repl-timeout", SETTING_INT, &timeout_seconds, 1, INT32_MAX,
     .summary = "Seconds of silence after which either end gives up a link."},
    {0},
};
// clang-format on
