/* cursor.h: a place in a document, and the changes that can be made there.
 * Contract:  a change costs O(log n) for each container above it, plus the size of what it adds or
 *            removes. None fails, so the caller first checks the limits in value.h. A change keeps
 *            the positions of everything but the children of the cursor's own value.
 * Ownership: values are copied in, and must not lie in the same document. */
#pragma once
#include "extensions/json/tree/document.h"

struct json_cursor {
    struct json *json;
    unsigned depth;
    bool is_stale; /* The `values` are to be found again, from the `positions`. */
    uint32_t positions[JSON_MAX_DEPTH];
    struct json_value values[JSON_MAX_DEPTH + 1]; /* From the root down. */
};

/* Moving */

void json_cursor_start(struct json_cursor *cursor, struct json *json); /* At the root. */
void json_cursor_go(struct json_cursor *cursor, const uint32_t *positions, unsigned depth);
struct json_value json_cursor_value(struct json_cursor *cursor);

/* Down to a child that has just been found in the cursor's value, and up again. */
static inline void json_cursor_enter(struct json_cursor *cursor, uint32_t position,
                                     struct json_value child) {
    cursor->positions[cursor->depth++] = position;
    cursor->values[cursor->depth] = child;
}
static inline uint32_t json_cursor_leave(struct json_cursor *cursor) {
    return cursor->positions[--cursor->depth];
}

/* Changing */

void json_replace(struct json_cursor *cursor, struct json_value value);
void json_replace_boolean(struct json_cursor *cursor, bool boolean);
void json_extend_string(struct json_cursor *cursor, struct slice suffix);
bool json_clear(struct json_cursor *cursor); /* Empties or zeroes it. Returns whether it changed. */

/* Unlike the others, these pass a value on with all that it refers to, and copy only its own bytes.
 * The first appends those to a buffer, and leaves a value that is only fit to be replaced. */
void json_move_out(struct json_cursor *cursor, struct buffer *out);
void json_move_in(struct json_cursor *cursor, struct json_value value);

void json_insert_element(struct json_cursor *array, uint32_t index, struct json_value value);
void json_add_member(struct json_cursor *object, struct slice new_name, struct json_value value);

/* Removes elements, or one member. Earlier children keep their positions until json_tidy, which
 * should follow the last removal from an object. */
void json_remove_children(struct json_cursor *container, uint32_t position, uint32_t count);
void json_tidy(struct json_cursor *container, size_t removals);
void json_remove_newest_member(struct json_cursor *object); /* Just after it was added. */

void json_merge_patch(struct json_cursor *cursor, struct json_value patch); /* As in RFC 7396. */
