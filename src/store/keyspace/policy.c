#include "store/keyspace/policy.h"

#include "store/keyspace/context_layout.h"

static _Atomic unsigned holds_on_expiry;

struct db_policy db_policy(const struct db *db) {
    return db->policy;
}
void db_set_policy(struct db *db, struct db_policy policy) { db->policy = policy; }

void expiry_hold(enum expiry_hold reason, bool holds) {
    if (holds)
        holds_on_expiry |= reason;
    else
        holds_on_expiry &= ~(unsigned)reason;
}

bool expiry_is_held(void) { return holds_on_expiry; }
unsigned expiry_holds(void) { return holds_on_expiry; }
