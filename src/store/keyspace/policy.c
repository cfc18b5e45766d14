#include "store/keyspace/policy.h"

#include <stdatomic.h>

#include "base/macros.h"
#include "store/keyspace/lock_rules.h"

static _Atomic unsigned holds_on_expiry;

void expiry_hold(enum expiry_hold reason, bool holds) {
    if (holds)
        holds_on_expiry |= reason;
    else
        holds_on_expiry &= ~(unsigned)reason;
}

bool expiry_is_held(void) { return holds_on_expiry; }
unsigned expiry_holds(void) { return holds_on_expiry; }

static struct slot_set hidden_slots;
static atomic_bool has_hidden_slots;

void slots_hide(const struct slot_set *slots) {
    ASSERT(thread_holds_all());
    hidden_slots = *slots;
    has_hidden_slots = !slot_set_is_empty(slots);
}

bool slots_any_hidden(void) { return UNLIKELY(has_hidden_slots); }
bool slot_is_hidden(unsigned slot) {
    return slots_any_hidden() && slot_set_has(&hidden_slots, slot);
}
