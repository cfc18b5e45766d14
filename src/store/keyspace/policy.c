#include "store/keyspace/policy.h"

#include <stdatomic.h>

static _Atomic unsigned holds_on_expiry;

void expiry_hold(enum expiry_hold reason, bool holds) {
    if (holds)
        holds_on_expiry |= reason;
    else
        holds_on_expiry &= ~(unsigned)reason;
}

bool expiry_is_held(void) { return holds_on_expiry; }
unsigned expiry_holds(void) { return holds_on_expiry; }
