/* regex.h: whether text has a match of a regular expression, as Redis would find. See syntax.h.
 * Contract: it never backtracks. Whatever the pattern and the text, it keeps within its budget, and
 *           its stack to about 500 KB. Check the budget before relying on an answer.
 * Threads:  one at a time, since matching may compile. */
#pragma once
#include "extensions/array/regex/budget.h"
#include "extensions/array/regex/syntax.h"

struct regex;

/* Returns NULL for a bad pattern, and sets `*error` to Redis's error line. It keeps the budget. */
struct regex *regex_create(struct slice pattern, bool any_case, struct regex_budget *budget,
                           const char **error);
void regex_free(struct regex *regex); /* Takes NULL. */
bool regex_matches(struct regex *regex, struct slice text);
