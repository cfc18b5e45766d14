/* filter.h: rules out most text that a regular expression cannot match, in a few cycles a byte.
 *
 * A clue is a run of byte sets, such as "time", or the five of \d\d:\d\d. Every match has one of
 * the filter's clues in it. If a pattern is nothing but a choice of clues, its filter is exact: all
 * that passes matches. So it is if ^ or $ ties such a choice to an end of the text. */
#pragma once
#include "extensions/array/regex/budget.h"
#include "extensions/array/regex/syntax.h"
#include "memory/vector.h"

struct regex_filter {
    VECTOR(struct clue_bank) banks; /* With none, everything passes. */
    bool is_exact, is_at_start, is_at_end;
    size_t longest; /* Of the clues. */
};

/* If the budget has no room for its banks, it lets everything pass. */
struct regex_filter regex_filter_of(const struct regex_node *root, struct regex_budget *budget);
void regex_filter_free(struct regex_filter *filter); /* Leaves one that lets everything pass. */
bool regex_filter_passes(const struct regex_filter *filter, struct slice text);
