/* timeout.h: the repl-timeout setting, which both ends of a link obey. Any thread may read it. */
#pragma once
#include <stdint.h>

int64_t replication_timeout_ms(void);
