/* pattern.h: the regular expressions of a filter's `=~`, by PCRE2.
 * Contract: all of a timed matcher's work may take a second of CPU time, and a microsecond more for
 *           each byte that it searches. */
#pragma once
#include "base/slice.h"

enum json_match { JSON_NO_MATCH, JSON_MATCH, JSON_MATCH_TOO_COSTLY };

struct json_matcher; /* It remembers the patterns that it compiled last. */

struct json_matcher *json_matcher_create(bool is_timed);
void json_matcher_free(struct json_matcher *matcher);

/* Searches UTF-8 text. An invalid pattern matches nothing. */
enum json_match json_matcher_search(struct json_matcher *matcher, struct slice pattern,
                                    struct slice subject);
