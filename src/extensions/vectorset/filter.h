/* filter.h: VSIM's FILTER expressions, such as `.year > 1980 and .genre in ["drama", "war"]`.
 * Contract:  nothing recurses, so nesting costs only its length.
 * Ownership: a filter points into its text.
 * Threads:   matching uses the filter's own stack, so each thread needs its own. */
#pragma once
#include "base/slice.h"

enum { FILTER_MAX_SIZE = 16 << 20 };

struct filter;

/* NULL if the text is malformed, and then `fault` is the part of it to show. */
struct filter *filter_compile(struct slice text, struct slice *fault);
void filter_destroy(struct filter *filter); /* Takes NULL. */

/* False too if a field that the filter names is missing. */
bool filter_matches(struct filter *filter, struct slice attributes);
