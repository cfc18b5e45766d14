#include "engine/stats/command_listeners.h"

static _Atomic unsigned listeners;

unsigned command_listeners(void) { return listeners; }

void command_listeners_set(enum command_listener listener, bool listens) {
    if (listens)
        listeners |= listener;
    else
        listeners &= ~(unsigned)listener;
}
