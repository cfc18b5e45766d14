/* slot_text.h: sets of slots as text, such as "0-5460 7000". */
#pragma once
#include "base/slot.h"
#include "memory/buffer.h"

/* A range of one slot is "7000-7000" if it `names_both_ends`. */
void slot_text_write(struct buffer *out, const struct slot_set *slots, char separator,
                     bool names_both_ends);

bool slot_text_read(struct slice text, char separator, struct slot_set *slots); /* It adds them. */
bool slot_parse(struct slice text, unsigned *slot);
