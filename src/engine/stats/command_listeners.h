/* command_listeners.h: who wants to hear of every command. It is one word, so a call tests it once.
 * Threads: any. */
#pragma once
#include <stdbool.h>

enum command_listener {
    LISTENER_MONITORS = 1 << 0,
    LISTENER_HOT_KEYS = 1 << 1,
    LISTENER_SLOT_STATS = 1 << 2
};

unsigned command_listeners(void);
void command_listeners_set(enum command_listener listener, bool listens);
