/* path.h: a compiled path, of either kind.
 *
 * A JSONPath is `$` alone, or starts with `$.` or `$[`. Anything else is a legacy path, which has
 * the same steps but no `$`, and makes commands reply for one match.
 * Ownership: a path points into its text and into itself, so neither may move. A path of a few
 *            names and indexes allocates nothing. */
#pragma once
#include "extensions/json/tree/document.h"

enum {
    JSON_PATH_MAX_PARTS = 1 << 20,
    JSON_PATH_MAX_FILTERS = 8, /* Inside one another. Each may recurse as deep as the document. */
    JSON_PATH_MAX_PARENTHESES = 128,
};

enum json_part_kind {
    /* Steps. `next` is the step after. */
    PART_NAME,
    PART_INDEX,
    PART_UNION, /* `inner` lists names or indexes. */
    PART_SLICE,
    PART_WILDCARD,
    PART_DESCENT, /* The value and all that are inside it. */
    PART_FILTER,  /* `inner` is a test. */

    /* Tests. `inner` lists their tests or operands. An operand alone is a test that it exists. */
    PART_OR,
    PART_AND,
    PART_EQUAL,
    PART_UNEQUAL,
    PART_LESS,
    PART_AT_MOST,
    PART_GREATER,
    PART_AT_LEAST,
    PART_MATCHES,

    /* Operands. `inner` lists steps. */
    PART_CURRENT,
    PART_ROOT,
    PART_LITERAL,
};

struct json_part {
    enum json_part_kind kind;
    struct json_part *next;
    union {
        struct json_part *inner;
        struct slice name;
        int64_t index;
        struct {
            int64_t start, end, step;
        } range;
        struct json literal;
    };
};

struct json_path {
    struct json_part *steps; /* NULL for the root. */
    bool is_legacy;
    bool is_plain; /* Each step is one name or one index, so it has one match at most. */

    char problem[96]; /* After a failure, an error line. It holds none of the text. */

    size_t part_count;
    struct json_part first_parts[12];
    struct path_extras *extras;
};

/* Whether or not this succeeds, free the path afterwards. */
bool json_path_compile(struct json_path *path, struct slice text);
void json_path_free(struct json_path *path);

static inline bool json_path_is_legacy(struct slice text) {
    if (text.size == 0 || text.data[0] != '$') return true;
    return text.size > 1 && text.data[1] != '.' && text.data[1] != '[';
}
