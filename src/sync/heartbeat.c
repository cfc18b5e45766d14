#include "sync/heartbeat.h"

#include <stdalign.h>
#include <stdatomic.h>

#include "base/clock.h"
#include "base/macros.h"
#include "sync/thread_slot.h"

static struct pulse {
    alignas(CACHE_LINE) _Atomic int64_t beat_ms; /* 0 unless it is watched. */
    _Atomic int64_t excused_ms;
    atomic_int open_excuses;
} pulses[THREAD_SLOTS];

void heartbeat(void) { pulses[thread_slot].beat_ms = clock_steady_ms(); }
void heartbeat_rest(void) { pulses[thread_slot].beat_ms = 0; }

void heartbeat_excuse(void) { pulses[thread_slot].excused_ms = clock_steady_ms(); }
void heartbeat_begin_excuse(void) { pulses[thread_slot].open_excuses++; }

void heartbeat_end_excuse(void) {
    heartbeat_excuse();
    pulses[thread_slot].open_excuses--;
}

struct heartbeat_gaps heartbeat_gaps(void) {
    struct heartbeat_gaps gaps = {0};
    int64_t now_ms = clock_steady_ms();
    for (const struct pulse *pulse = pulses; pulse < pulses + THREAD_SLOTS; pulse++) {
        int64_t beat_ms = pulse->beat_ms;
        if (!beat_ms) continue;
        int64_t excused_ms = pulse->open_excuses ? now_ms : pulse->excused_ms;
        gaps.slow_ms = MAX(gaps.slow_ms, now_ms - beat_ms);
        gaps.hung_ms = MAX(gaps.hung_ms, now_ms - MAX(beat_ms, excused_ms));
    }
    return gaps;
}
