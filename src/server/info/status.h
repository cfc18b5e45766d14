/* status.h: INFO, and its fields about the process. */
#pragma once
#include <stdint.h>

enum { CHORE_PERIOD_MS = 100 }; /* How often the main thread does its chores, such as sampling. */

void status_note_start(void);
int64_t status_lru_clock(int64_t unix_ms); /* That time, as Redis's clock for idleness shows it. */

struct zone {
    char name[256];
};
struct zone status_zone(void); /* The availability-zone setting, for any thread. */
