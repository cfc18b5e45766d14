/* slot_lottery.h: draws a slot, with odds that follow the number of keys that it lately had. Hash
 * tags can make slots very uneven, so a fair sample of keys cannot take them in turn.
 * Threads: one makes the lottery. Any may draw. For the store alone. */
#pragma once
#include "base/rng.h"
#include "base/slot.h"

void slot_lottery_make(const size_t keys[SLOT_COUNT]);
int slot_lottery_draw(struct rng *rng); /* NO_SLOT if none had keys. */
