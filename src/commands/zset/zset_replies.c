#include "commands/zset/zset_replies.h"

void reply_scored(struct reply *reply, struct scored element, enum zset_shape shape) {
    if (shape == SHAPE_PAIRS) reply_pair(reply);
    if (shape == SHAPE_NESTED) reply_array(reply, 2);
    reply_string(reply, element.member);
    if (shape != SHAPE_MEMBERS) reply_double(reply, element.score);
}

enum status reply_zset_span(struct reply *reply, const struct zset *zset, struct span ranks,
                            bool descending, enum zset_shape shape) {
    struct zset_walk walk;
    zset_walk_start(&walk, zset, ranks.first, ranks.count, descending);
    if (shape == SHAPE_PAIRS)
        reply_pairs(reply, ranks.count);
    else
        reply_array(reply, shape == SHAPE_FLAT ? ranks.count * 2 : ranks.count);
    for (struct scored each; zset_next(&walk, &each);) reply_scored(reply, each, shape);
    return STATUS_OK;
}
