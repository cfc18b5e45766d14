#include "server/listen/tls_reload.h"

#include "base/clock.h"
#include "base/log.h"
#include "os/thread.h"
#include "server/listen/tls_settings.h"
#include "settings/settings.h"
#include "store/locks/locks.h"

static _Atomic int64_t interval_seconds;
static atomic_bool is_checking;

/* The token keeps CONFIG SET away. The main thread may not wait for it, so this has a thread. */
static void check(void *unused) {
    struct db *db = db_create();
    db_take_token(db);
    if (tls_settings_are_stale()) {
        const char *failure = tls_settings_apply();
        if (failure)
            log_write(LOG_WARNING, "The TLS files have changed, but are not reloaded: %s", failure);
        else
            log_write(LOG_NOTICE, "Reloaded the TLS files, which had changed");
    }
    db_unlock(db);
    db_destroy(db);
    is_checking = false;
}

void tls_reload_if_due(void) {
    static int64_t checked_ms;
    int64_t now_ms = clock_steady_ms(), interval_ms = interval_seconds * 1000;
    if (!interval_ms || now_ms - checked_ms < interval_ms || is_checking) return;
    checked_ms = now_ms;
    is_checking = true;
    pthread_t thread;
    int failure = thread_try_start(&thread, "tls-reload", check, NULL);
    if (failure) {
        log_write(LOG_WARNING, "Cannot check the TLS files: %s", strerror(failure));
        is_checking = false;
    } else {
        pthread_detach(thread);
    }
}

// clang-format off
const struct setting tls_reload_settings[] = {
    {"tls-auto-reload-interval", SETTING_INT, &interval_seconds, 0, INT32_MAX,
     .summary = "Seconds between checks for changed TLS files, which are then loaded. 0 never "
                "checks."},
    {0},
};
// clang-format on
