#include "extensions/json/tree/journal.h"

#include "extensions/json/tree/large.h"

struct json_note {
    struct json *json;
    unsigned depth;
    unsigned width; /* Of the value that was replaced, or 0 for a new member. */
};

static void note(struct json_journal *journal, const struct json_cursor *cursor, size_t width) {
    VECTOR_PUSH(&journal->notes, (struct json_note){cursor->json, cursor->depth, (unsigned)width});
    for (unsigned i = 0; i < cursor->depth; i++)
        VECTOR_PUSH(&journal->positions, cursor->positions[i]);
}

void json_journal_replacement(struct json_journal *journal, struct json_cursor *cursor) {
    if (!journal) return;
    size_t before = journal->values.size;
    json_move_out(cursor, &journal->values);
    note(journal, cursor, journal->values.size - before);
}

void json_journal_new_member(struct json_journal *journal, struct json_cursor *object) {
    if (journal) note(journal, object, 0);
}

static uint8_t *pop_value(struct json_journal *journal, size_t width) {
    journal->values.size -= width;
    return (uint8_t *)journal->values.data + journal->values.size;
}

void json_journal_undo(struct json_journal *journal) {
    while (journal->notes.count) {
        struct json_note last = journal->notes.items[--journal->notes.count];
        journal->positions.count -= last.depth;
        struct json_cursor cursor;
        json_cursor_start(&cursor, last.json);
        if (last.depth)
            json_cursor_go(&cursor, journal->positions.items + journal->positions.count,
                           last.depth);
        if (last.width)
            json_move_in(&cursor, (struct json_value){pop_value(journal, last.width)});
        else
            json_remove_newest_member(&cursor);
    }
    json_journal_free(journal);
}

void json_journal_free(struct json_journal *journal) {
    while (journal->notes.count) {
        size_t width = journal->notes.items[--journal->notes.count].width;
        if (width) large_release(pop_value(journal, width));
    }
    VECTOR_FREE(&journal->notes);
    VECTOR_FREE(&journal->positions);
    buffer_free(&journal->values);
}
