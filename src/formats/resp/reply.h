/* reply.h: writes replies as RESP2 or RESP3. Callers state the RESP3 type, and RESP2 gets the form
 * that Redis gives it.
 * Contract: what a writer is given may change as soon as it returns. Each returns the status for a
 *           handler to return. */
#pragma once
#include <stdint.h>

#include "formats/resp/splices.h"
#include "formats/resp/status.h"
#include "memory/buffer.h"

struct reply {
    struct buffer bytes;
    struct splices splices;
    bool may_splice; /* Or else `bytes` is the whole reply. */
    bool resp3;
    /* If set, it is called before each string of a large reply, to enforce the output buffer limit.
     * Once it returns false, `is_cut` is set: strings are missing, and the reply must not be
     * sent. */
    bool (*try_grow)(struct reply *reply, size_t extra);
    bool is_cut;
};

static inline size_t reply_size(const struct reply *reply) {
    return reply->bytes.size + reply->splices.unsent_bytes;
}

enum status reply_ok(struct reply *reply);
enum status reply_simple(struct reply *reply, const char *text); /* Never a client's text. */
enum status reply_int(struct reply *reply, int64_t value);
enum status reply_count(struct reply *reply, size_t count);
enum status reply_string(struct reply *reply, struct slice bytes);
enum status reply_text(struct reply *reply, const char *text);
enum status reply_int_string(struct reply *reply, int64_t value); /* Its digits, as a string. */
enum status reply_double(struct reply *reply, double value);
enum status reply_decimal(struct reply *reply, struct slice text); /* A double, as text. */
enum status reply_bool(struct reply *reply, bool value);
enum status reply_verbatim(struct reply *reply, const char format[3], struct slice text);
enum status reply_report(struct reply *reply, struct buffer *text); /* Verbatim. Frees it. */
enum status reply_null(struct reply *reply);
enum status reply_null_array(struct reply *reply);
enum status reply_string_or_null(struct reply *reply, struct slice bytes); /* Null if data is. */

/* As reply_string, for bytes inside `blob`, which may be NULL. A large string is not copied: see
 * splices.h. */
enum status reply_string_in(struct reply *reply, struct blob *blob, struct slice bytes);

/* The message starts with its code, such as "ERR". Line breaks become spaces, and trailing ones are
 * dropped. */
PRINTF_LIKE(2, 3) enum status reply_error(struct reply *reply, const char *format, ...);

/* Each of these is followed by its elements: for a map, a key and a value for each pair. */
enum status reply_array(struct reply *reply, size_t count);
enum status reply_map(struct reply *reply, size_t pairs);
enum status reply_set(struct reply *reply, size_t count);
enum status reply_push(struct reply *reply, size_t count);

/* One pair of a map. */
void reply_int_field(struct reply *reply, const char *name, int64_t value);
void reply_text_field(struct reply *reply, const char *name, const char *text);

/* An array of pairs, which RESP3 nests and RESP2 flattens. Start each pair with reply_pair. */
enum status reply_pairs(struct reply *reply, size_t pairs);
void reply_pair(struct reply *reply);

/* When the count is not known at first: take a mark, write the elements, then put the header at the
 * mark. Finish an inner one before an outer one. */
static inline size_t reply_mark(const struct reply *reply) { return reply->bytes.size; }
enum status reply_array_at(struct reply *reply, size_t mark, size_t count);
enum status reply_map_at(struct reply *reply, size_t mark, size_t pairs);
enum status reply_set_at(struct reply *reply, size_t mark, size_t count);
void reply_insert(struct reply *reply, size_t mark, struct slice encoded);

/* Takes back everything written since the mark. */
void reply_rewind(struct reply *reply, size_t mark);
