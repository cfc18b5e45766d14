/* fields.h: writes a map of named fields, and counts them as they come. */
#pragma once
#include "formats/resp/reply.h"

struct fields {
    struct reply *reply;
    size_t mark, count;
};

static inline struct fields fields_begin(struct reply *reply) {
    return (struct fields){reply, reply_mark(reply)};
}

/* Writes a field's name, and returns the reply for its value. */
static inline struct reply *field(struct fields *fields, const char *name) {
    fields->count++;
    reply_text(fields->reply, name);
    return fields->reply;
}

static inline enum status fields_end(const struct fields *fields) {
    return reply_map_at(fields->reply, fields->mark, fields->count);
}
