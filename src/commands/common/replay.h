/* replay.h: Valkey and older versions of Redis accept some arguments that Redis 8.8 refuses. What a
 * master or a log says has already happened, so a handler must take those from them. */
#pragma once
#include "engine/client/client.h"

static inline bool args_are_replayed(const struct args *args) {
    return args->caller && args->caller->flags & CLIENT_REPLAYING;
}
