/* heartbeat.h: tells a thread that has hung from one that is slow for a good reason.
 * Threads: each speaks for itself, and any may ask. */
#pragma once
#include <stdint.h>

/* A thread is watched from its first beat until it rests. */
void heartbeat(void);
void heartbeat_rest(void);

/* It cannot beat, but has not hung: it is at work in a script or waits for a lock, or between the
 * other two it waits for the disk. They may nest. */
void heartbeat_excuse(void);
void heartbeat_begin_excuse(void);
void heartbeat_end_excuse(void);

/* The longest that any watched thread has now gone without a beat, and without an excuse too. */
struct heartbeat_gaps {
    int64_t slow_ms, hung_ms;
};
struct heartbeat_gaps heartbeat_gaps(void);
