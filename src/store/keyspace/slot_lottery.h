/* slot_lottery.h: draws a slot, with odds that follow the number of keys that it lately had. Hash
 * tags can make slots very uneven, so a fair sample of keys cannot take them in turn.
 * Threads: any. For the store alone. */
#pragma once
#include "base/rng.h"
#include "base/slot.h"

int slot_lottery_draw(struct rng *rng); /* NO_SLOT if none had keys. */

/* Whether it lately had many times its share of the keys, so that no sample is fair without it. */
bool slot_lottery_is_crowded(unsigned shard);

/* Whether every shard has been counted lately. One that was too busy may have most of the keys. */
bool slot_lottery_is_fair(void);

/* Says yes to one thread at a time: ten times a second, or sooner if it is not fair. That one must
 * then count each shard that it can get, while holding it, and remake the lottery. */
bool slot_lottery_is_due(void);
void slot_lottery_count(unsigned shard);
void slot_lottery_remake(void);
