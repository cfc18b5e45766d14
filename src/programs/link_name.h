/* link_name.h: for a program that is run through a link with the name of Redis's or Valkey's. */
#pragma once
#include <errno.h>

#include "base/slice.h"
#include "base/version.h"

#define LINK_NAME program_invocation_short_name

/* If the link is redis-TOOL or valkey-TOOL, gives the version that it stands for. If not, NULL. */
static inline const char *link_version(const char *tool) {
    struct slice rest = slice_of(LINK_NAME), maker = slice_split(&rest, '-');
    if (!slice_is(rest, tool)) return NULL;
    if (slice_is(maker, "redis")) return REDIS_COMPATIBLE_VERSION;
    return slice_is(maker, "valkey") ? VALKEY_COMPATIBLE_VERSION : NULL;
}
