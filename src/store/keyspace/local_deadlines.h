/* local_deadlines.h: the keys that a writable replica's own clients have given deadlines. Its
 * master knows nothing of those, and so will never delete them. Threads: any. */
#pragma once
#include "types/value.h"

/* For the store alone. NO_DEADLINE forgets the key. */
void local_deadlines_note(int db_id, struct slice key, int64_t deadline_ms);
void local_deadlines_forget_all(void);

size_t local_deadlines_count(void);
bool local_deadlines_may_be_due(void);

/* Forgets a few hundred that are due, and shows each to `visit`. Returns whether to go on at once.
 */
typedef void due_key_visitor(int db_id, struct slice key, int64_t deadline_ms, void *context);
bool local_deadlines_take_due(int64_t now_ms, due_key_visitor *visit, void *context);
