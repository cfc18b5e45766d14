/* sort_pattern.h: what follows SORT's BY and GET, which leads from an element to a value.
 *
 *     #            the element itself
 *     weight_*     the string whose key has the element in place of the first star
 *     user:*->age  a field of the hash with such a key
 */
#pragma once
#include "memory/buffer.h"
#include "store/db.h"

struct sort_pattern {
    bool is_element, has_star;
    struct slice before, after, field; /* Parts of the text. The field may be empty. */
};

struct sort_pattern sort_pattern_parse(struct slice text);

/* The data is NULL if there is no such value. `key` is scratch space. An integer may be formatted
 * in `digits`, which has room for INT_TEXT_LIMIT bytes. */
struct slice sort_pattern_look_up(struct db *db, const struct sort_pattern *pattern,
                                  struct slice element, struct buffer *key, char *digits);
