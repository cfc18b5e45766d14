/* syntax.h: parses the regular expressions that Redis takes, which are those of the TRE library:
 * POSIX's extended ones over bytes, with \d \s \w \b \< \>, \xHH, \Q...\E, (?:...) and (?i).
 * Contract: a tree is no deeper than its pattern is long. Letter case is settled in its sets. */
#pragma once
#include <stdint.h>

#include "base/slice.h"

enum { REGEX_MAX_SIZE = 2048, REGEX_UNBOUNDED = -1 };

struct byte_set {
    uint64_t words[4];
};

static inline bool byte_set_has(const struct byte_set *set, unsigned byte) {
    return set->words[byte / 64] >> byte % 64 & 1;
}

enum regex_kind { REGEX_BYTE, REGEX_ASSERTION, REGEX_SEQUENCE, REGEX_CHOICE, REGEX_REPEAT };

struct regex_node {
    enum regex_kind kind;
    struct regex_node *child, *next; /* Its first part, and the next part of its parent. */
    union {
        struct byte_set bytes;
        char assertion[3]; /* As it is written. */
        struct {
            int min, max;
        };
    };
};

/* Returns NULL for a bad pattern, and sets `*error` to Redis's error line. */
struct regex_node *regex_parse(struct slice pattern, bool any_case, const char **error);
void regex_node_free(struct regex_node *node);
