/* array_words.h: indexes and elements, in commands and in replies. */
#pragma once
#include "engine/registry/args.h"
#include "extensions/array/array.h"
#include "formats/resp/reply.h"

uint64_t args_index(struct args *args);
uint64_t args_cursor(struct args *args); /* An index, or one more than the highest. */
uint64_t args_limit(struct args *args);  /* What follows LIMIT. */

enum status reply_index(struct reply *reply, uint64_t index); /* Or a length. */

static inline enum status reply_item(struct reply *reply, struct item item) {
    char digits[ITEM_TEXT_LIMIT];
    return reply_string(reply, item_text(item, digits));
}

static inline void reply_element(struct reply *reply, struct array_element element) {
    reply_array(reply, 2);
    reply_index(reply, element.index);
    reply_item(reply, element.item);
}
