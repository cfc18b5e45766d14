/* answer.h: one reply from the server, in RESP2 or RESP3, as a tree. */
#pragma once
#include "cli/connection/channel.h"
#include "memory/vector.h"

enum answer_kind {
    ANSWER_NULL,
    ANSWER_STATUS,
    ANSWER_ERROR,
    ANSWER_STRING,
    ANSWER_PROSE, /* A verbatim string: lines for people to read. */
    ANSWER_INTEGER,
    ANSWER_BIG_NUMBER,
    ANSWER_DOUBLE,
    ANSWER_BOOLEAN, /* Its text is "true" or "false". */
    ANSWER_ARRAY,   /* This and the later kinds have parts. */
    ANSWER_SET,
    ANSWER_MAP, /* Keys and values alternate. */
    ANSWER_PUSH,
};

struct answer {
    enum answer_kind kind;
    struct slice text;
    VECTOR(struct answer *) parts;
};

struct answer *answer_read(struct channel *channel); /* NULL if the channel has failed. */
void answer_free(struct answer *answer);             /* Takes NULL. */

static inline bool answer_has_parts(const struct answer *answer) {
    return answer->kind >= ANSWER_ARRAY;
}

/* What is missing is a null answer, with no text and no parts, so look-ups can be chained. */
const struct answer *answer_at(const struct answer *answer, size_t index);
const struct answer *answer_field(const struct answer *pairs, const char *name);

struct slice answer_info_field(const struct answer *info,
                               const char *name); /* From name:value lines. */

int64_t answer_int(const struct answer *answer); /* 0 if it is no integer. */
bool answer_is_status(const struct answer *answer, const char *status);
