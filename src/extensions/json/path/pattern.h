/* pattern.h: the regular expressions of a filter's `=~`, by PCRE2.
 * Contract: the timed matchers that share a count of time may take a second of CPU time in all, and
 *           a microsecond more for each byte that they search. */
#pragma once
#include <stdint.h>

#include "base/slice.h"

enum json_match { JSON_NO_MATCH, JSON_MATCH, JSON_MATCH_TOO_COSTLY };

struct json_matcher; /* It remembers the patterns that it compiled last. */

/* `*used_ns` is what earlier matchers took of that second, and freeing this one updates it. With
 * NULL it is not timed. */
struct json_matcher *json_matcher_create(int64_t *used_ns);
void json_matcher_free(struct json_matcher *matcher);

/* Searches UTF-8 text. An invalid pattern matches nothing. */
enum json_match json_matcher_search(struct json_matcher *matcher, struct slice pattern,
                                    struct slice subject);
