/* filter.h: rules out most text that a regular expression cannot match, in a few cycles a byte.
 *
 * A clue is a run of byte sets, such as "time", or the five of \d\d:\d\d. Every match has one of
 * the filter's clues in it. If a pattern is nothing but a choice of clues, its filter is exact: all
 * that passes matches. */
#pragma once
#include "extensions/array/regex/budget.h"
#include "extensions/array/regex/syntax.h"
#include "memory/vector.h"

struct regex_filter {
    VECTOR(struct clue_bank) banks; /* With none, everything passes. */
    bool is_exact;
};

struct regex_filter regex_filter_of(const struct regex_node *root, struct regex_budget *budget);
void regex_filter_free(struct regex_filter *filter);
bool regex_filter_passes(const struct regex_filter *filter, struct slice text);
