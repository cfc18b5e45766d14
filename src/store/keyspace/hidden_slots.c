#include "store/keyspace/hidden_slots.h"

#include <stdatomic.h>

#include "store/keyspace/lock_rules.h"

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
