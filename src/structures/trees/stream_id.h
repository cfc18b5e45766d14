/* stream_id.h: the 128-bit ID of a stream's entry, written "ms-sequence". */
#pragma once
#include <stdint.h>

#include "text/number.h"

struct stream_id {
    uint64_t ms, sequence;
};

#define ID_MIN ((struct stream_id){0, 0})
#define ID_MAX ((struct stream_id){UINT64_MAX, UINT64_MAX})

static inline bool id_below(struct stream_id a, struct stream_id b) {
    return a.ms < b.ms || (a.ms == b.ms && a.sequence < b.sequence);
}

static inline bool id_equal(struct stream_id a, struct stream_id b) {
    return a.ms == b.ms && a.sequence == b.sequence;
}

/* Each returns false if it wrapped around. */
static inline bool id_increment(struct stream_id *id) { return ++id->sequence || ++id->ms; }
static inline bool id_decrement(struct stream_id *id) { return id->sequence-- || id->ms--; }

enum { ID_TEXT_LIMIT = 2 * INT_TEXT_LIMIT };

static inline struct slice id_format(char out[ID_TEXT_LIMIT], struct stream_id id) {
    size_t size = number_format_uint(out, id.ms).size;
    out[size++] = '-';
    return (struct slice){out, size + number_format_uint(out + size, id.sequence).size};
}

/* An ID's text, valid until the end of the enclosing block. */
#define ID_SLICE(id) id_format((char[ID_TEXT_LIMIT]){0}, id)
