/* hot_keys.h: HOTKEYS, which finds the keys that take the most time and the most traffic.
 * Threads: any. */
#pragma once
#include "engine/request/plan.h"

/* Shares a finished command's cost among its keys. */
void hot_keys_note(const struct request *request, int64_t ticks, size_t reply_size);

/* Call it about ten times a second, to end a session whose time is up. */
void hot_keys_check_time(void);
void hot_keys_note_own_slots(const struct slot_set *slots); /* In cluster mode. */
