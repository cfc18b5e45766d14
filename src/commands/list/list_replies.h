/* list_replies.h: replying with the elements of a list. */
#pragma once
#include "formats/resp/reply.h"
#include "types/list/list.h"

static inline enum status reply_element(struct reply *reply, struct element element) {
    struct datum datum = element_datum(element);
    if (datum.is_integer) return reply_int_string(reply, datum_integer(datum));
    return reply_string(reply, datum.bytes);
}

/* An array of the next `count` elements. */
static inline FLATTEN enum status reply_elements(struct reply *reply, struct list_walk walk,
                                                 size_t count) {
    reply_array(reply, count);
    while (count--) reply_element(reply, list_next_element(&walk));
    return STATUS_OK;
}
