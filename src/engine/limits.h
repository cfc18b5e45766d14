/* limits.h: the engine's settings that bound what one client can ask of it. */
#pragma once
#include "engine/settings.h"

struct limits {
    _Atomic int64_t max_clients;
    _Atomic int64_t max_bulk_size; /* Of one argument, and of a string that commands build up. */
    _Atomic int64_t max_input_size;
};

extern struct limits limits;
