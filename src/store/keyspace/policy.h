/* policy.h: the ways in which the store treats one caller differently from another. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

enum expiry_policy {
    EXPIRY_DELETE, /* An expired key is deleted when met. */
    EXPIRY_HIDE,   /* It looks absent to readers, but stays: someone else decides when it goes. */
    EXPIRY_IGNORE, /* Deadlines mean nothing: the caller replays what has already happened. */
};

struct db_policy {
    enum expiry_policy expiry;
    bool no_touch;      /* Reads do not count as uses. */
    uint64_t client_id; /* For the observer: who is calling, or 0. */
};

/* While any of these holds, expired keys are hidden and not deleted, and the sweeper rests. */
enum expiry_hold {
    HOLD_LOADING = 1 << 0,
    HOLD_REPLICA = 1 << 1,
    HOLD_PAUSE = 1 << 2,
    HOLD_IMPORT = 1 << 3, /* An import's source sees them, and deletes them. */
    HOLD_DEBUG = 1 << 4,  /* Everybody sees them. */
};

void expiry_hold(enum expiry_hold reason, bool holds);
bool expiry_is_held(void);   /* Ask after locking. */
unsigned expiry_holds(void); /* The reasons. */
