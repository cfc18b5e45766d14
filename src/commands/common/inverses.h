/* inverses.h: how to take back the edits that queues, locks and limiters make (store/inverse.h).
 * Call each just before the change that it names. They do nothing unless the edit needs them. */
#pragma once
#include "store/db.h"
#include "types/list/list.h"
#include "types/stream/stream_producers.h"

void invert_push(struct edit *edit, enum end end, size_t count);
void invert_drop(struct edit *edit, enum end end, size_t count);
void invert_set_index(struct edit *edit, size_t index);
void invert_remove_equal(struct edit *edit, enum end origin, struct slice text, size_t most);

/* For any change to one element, or its coming or going. */
void invert_field(struct edit *edit, struct slice name);
void invert_member(struct edit *edit, struct slice member);
void invert_score(struct edit *edit, struct slice member);

void invert_remove_ranks(struct edit *edit, size_t first, size_t count);

struct stream_block;

void invert_append(struct edit *edit);
void invert_block_change(struct stream_block *block, void *edit); /* For stream_trim. */

void invert_producer_totals(struct edit *edit);
void invert_message_drop(const struct message *message, void *edit); /* For a message_witness. */
void invert_added_message(struct edit *edit,
                          struct message_name name); /* Just after, not before. */
