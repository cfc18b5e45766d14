#include "server/process/system_log.h"

#include "base/log.h"
#include "settings/settings.h"

/* Included last, because its LOG_* macros hide those of base/log.h. */
#include <syslog.h>

static const char *const facility_names[] = {"user",   "daemon", "local0", "local1",
                                             "local2", "local3", "local4", "local5",
                                             "local6", "local7", NULL};
static const int facilities[] = {LOG_USER,   LOG_DAEMON, LOG_LOCAL0, LOG_LOCAL1, LOG_LOCAL2,
                                 LOG_LOCAL3, LOG_LOCAL4, LOG_LOCAL5, LOG_LOCAL6, LOG_LOCAL7};

static _Atomic int64_t is_enabled, facility = 2;
static const char *identity = "redis";

static void copy(enum log_level level, const char *message, size_t size) {
    static const int priorities[] = {LOG_DEBUG, LOG_INFO, LOG_NOTICE, LOG_WARNING};
    syslog(priorities[level], "%.*s", (int)size, message);
}

void system_log_start(void) {
    if (!is_enabled) return;
    openlog(identity, LOG_PID | LOG_NDELAY, facilities[facility]);
    log_copy_to(copy);
}

// clang-format off
const struct setting system_log_settings[] = {
    {"syslog-enabled", SETTING_BOOL, &is_enabled, .flags = SETTING_FIXED,
     .summary = "Whether the log also goes to syslog."},
    {"syslog-ident", SETTING_TEXT, .text = &identity, .flags = SETTING_FIXED,
     .summary = "The server's name in syslog."},
    {"syslog-facility", SETTING_CHOICE, &facility, .choices = facility_names,
     .flags = SETTING_FIXED, .summary = "The facility in syslog."},
    {0},
};
// clang-format on
