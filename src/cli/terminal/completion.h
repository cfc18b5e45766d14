/* completion.h: what Tab makes of a word that has been begun. */
#pragma once
#include "text/words.h"

/* Keeps the choices that fit what is typed, once each and in order. Appends to `ending` as much as
 * they agree on, in the letter case that is being typed, and a space if only one is left. */
void completion_narrow(slice_vector *choices, struct slice typed, struct buffer *ending);

void completion_list(const slice_vector *choices); /* In columns, below the line. */
