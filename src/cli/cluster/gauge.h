/* gauge.h: how far a rebalance has come: a bar on a terminal, and elsewhere a line now and then. */
#pragma once
#include <stdint.h>

struct gauge {
    int all_slots, moved_slots;
    int moving_slots;            /* Those of the running task. */
    int64_t all_keys, sent_keys; /* Its keys, or zero if the source does not say. */
    int64_t next_line_ms;
};

void gauge_start_task(struct gauge *gauge, int slots);
void gauge_show(struct gauge *gauge); /* It is cheap enough to call often. */
void gauge_finish_task(struct gauge *gauge);
