/* command_listeners.h: who wants to hear of every command. It is one word, so that a call tests it
 * once. Threads: any. */
#pragma once
#include <stdatomic.h>

enum command_listener { LISTENER_MONITORS = 1 << 0, LISTENER_HOT_KEYS = 1 << 1 };

extern _Atomic unsigned command_listeners;
