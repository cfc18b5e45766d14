/* automaton.h: a regular expression that the TRE library has compiled, and matches without
 * backtracking.
 *
 * TRE never sees a client's pattern. Its parser reads past the end of some, its versions disagree
 * about others, and it has no limit on memory. So it is given a plain form, written from our tree,
 * once the cost of that is known. */
#pragma once
#include "extensions/array/regex/budget.h"
#include "extensions/array/regex/syntax.h"

struct automaton;

/* Returns NULL, and leaves the budget overdrawn, if it would be too large. */
struct automaton *automaton_create(const struct regex_node *root, struct regex_budget *budget);
void automaton_free(struct automaton *automaton); /* Takes NULL. */

/* Gives up, even within one text, when the budget's time runs out. */
bool automaton_matches(const struct automaton *automaton, struct slice text,
                       struct regex_budget *budget);
