/* glob.h: Redis's patterns: `*`, `?`, `[a-z]`, `[^a]` and `\` to escape.
 * Contract: at worst O(pattern * text), with no recursion. As in Redis, a pattern with more than
 *           1,000 separate stars matches nothing. */
#pragma once
#include "base/slice.h"

bool glob_match(struct slice pattern, struct slice text);
bool glob_match_any_case(struct slice pattern, struct slice text);

/* Whether matching takes at most about 1,024 steps for each byte of text: no class is longer than
 * that, nor any stretch from a run of stars to the next. Check a client's pattern with it. */
bool glob_is_affordable(struct slice pattern);
bool glob_is_literal(struct slice pattern); /* Whether it can match only itself. */
