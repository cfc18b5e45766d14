/* statistics.h: what the store counts. */
#pragma once
#include "sync/counter.h"

struct store_statistics {
    struct counter hits, misses, expired_keys, expired_fields, evicted_keys;
    struct counter full_flushes;
    struct counter new_deadlines; /* Any change to a hash with timed fields counts as one. */
    struct counter changes;       /* Keys and elements written. */
};

extern struct store_statistics store_statistics;
