/* spellings.h: a lasting home for integers that a collection spelled in a passing buffer.
 *
 *     for (struct slice member; set_next(&walk, &member);)
 *         members[count++] = spellings_keep(&spellings, member, walk.digits);
 *
 * Ownership: a zeroed one is empty. What it keeps does not move, and lasts until spellings_free. */
#pragma once
#include "base/slice.h"

struct spellings {
    struct spelling_block *newest;
};

struct slice spellings_copy(struct spellings *spellings, struct slice text);
void spellings_free(struct spellings *spellings);

/* Returns a copy of `text` if it was spelled in `digits`, and any other text as it is. */
static inline struct slice spellings_keep(struct spellings *spellings, struct slice text,
                                          const char *digits) {
    return text.data == digits ? spellings_copy(spellings, text) : text;
}
