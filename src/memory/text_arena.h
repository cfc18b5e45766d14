/* text_arena.h: an arena for text that a collection's walk formatted in a temporary buffer.
 *
 *     for (struct slice member; set_next(&walk, &member);)
 *         members[count++] = text_arena_keep(&arena, member, walk.digits);
 *
 * Ownership: a zeroed one is empty. Its text never moves, and lasts until text_arena_free. */
#pragma once
#include "base/slice.h"

struct text_arena {
    struct arena_block *newest;
};

struct slice text_arena_copy(struct text_arena *arena, struct slice text);
void text_arena_free(struct text_arena *arena);

/* Copies `text` if it lies in the temporary buffer `digits`. Returns any other text as it is. */
static inline struct slice text_arena_keep(struct text_arena *arena, struct slice text,
                                           const char *digits) {
    return text.data == digits ? text_arena_copy(arena, text) : text;
}
