/* system_log.h: copies the log to syslog, if the settings ask for that. */
#pragma once

void system_log_start(void); /* Before any thread starts. */
