/* zset_replies.h: the shapes in which sorted-set commands give members back. */
#pragma once
#include "commands/common/ranges.h"
#include "formats/resp/reply.h"
#include "types/zset/zset.h"

enum zset_shape {
    SHAPE_MEMBERS,
    SHAPE_PAIRS,  /* Each member with its score: nested in RESP3 and flat in RESP2. */
    SHAPE_FLAT,   /* The same, but always flat. */
    SHAPE_NESTED, /* The same, but always nested. */
};

void reply_scored(struct reply *reply, struct scored element, enum zset_shape shape);

/* An array of the members with the given ranks. */
enum status reply_zset_span(struct reply *reply, const struct zset *zset, struct span ranks,
                            bool descending, enum zset_shape shape);
