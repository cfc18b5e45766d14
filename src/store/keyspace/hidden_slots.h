/* hidden_slots.h: slots whose keys are on their way from another node, and so not yet this one's.
 * Those keys are not listed, counted, swept, evicted or announced. */
#pragma once
#include "base/slot.h"

void slots_hide(const struct slot_set *slots); /* With every shard. */
bool slots_any_hidden(void);                   /* For any thread. */
bool slot_is_hidden(unsigned slot);            /* With any shard. */
