/* The settings for what the log says, and how. */
#include "base/log.h"
#include "settings/settings.h"

static const char *const levels[] = {"debug", "verbose", "notice", "warning", "nothing", NULL};
static const char *const formats[] = {"legacy", "logfmt", "json", NULL};
static const char *const time_formats[] = {"legacy", "iso8601", "milliseconds", NULL};

// clang-format off
const struct setting log_settings[] = {
    {"loglevel", SETTING_CHOICE, &log_threshold, .choices = levels,
     .summary = "The least important messages that are logged."},
    {"log-format", SETTING_CHOICE, &log_format, .choices = formats,
     .summary = "The form of the log's lines."},
    {"log-timestamp-format", SETTING_CHOICE, &log_time_format, .choices = time_formats,
     .summary = "The form of the time in them."},
    {"hide-user-data-from-log", SETTING_BOOL, &log_hides_user_data,
     .summary = "Whether the log leaves out keys, arguments and users' names."},
    {0},
};
// clang-format on
