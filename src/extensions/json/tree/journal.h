/* journal.h: notes changes to documents, so that they can be taken back at the cost of making them.
 * Contract:  every change to those documents is noted first, and none removes a child.
 * Ownership: a zeroed journal is empty. It owns the values that were replaced. */
#pragma once
#include "extensions/json/tree/cursor.h"
#include "memory/vector.h"

struct json_journal {
    VECTOR(struct json_note) notes;
    VECTOR(uint32_t) positions; /* Each note's, one after another. */
    struct buffer values;
};

/* Each takes NULL for no journal. The first takes the cursor's value, so replace that next. */
void json_journal_replacement(struct json_journal *journal, struct json_cursor *cursor);
void json_journal_new_member(struct json_journal *journal, struct json_cursor *object);

/* Each leaves the journal empty. */
void json_journal_undo(struct json_journal *journal);
void json_journal_free(struct json_journal *journal);
