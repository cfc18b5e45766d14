/* rdb_packed.h: the containers that Redis stores whole, as one string of an RDB file.
 *
 *   listpack:  | size: 4 | count: 2 | element, its size backwards | ... | 0xff |
 *   ziplist:   | size: 4 | last's offset: 4 | count: 2 | previous size, element | ... | 0xff |
 *   zipmap:    | pairs: 1 | size, name | size, spare: 1, value, spare bytes | ... | 0xff |
 *   intset:    | width: 4 | count: 4 | integer | ... |
 *
 * Contract: a walk checks all that it passes, and fails its rdb_in at the first fault. */
#pragma once
#include "formats/rdb/rdb_input.h"
#include "text/number.h"

enum packing { PACKED_LISTPACK, PACKED_ZIPLIST, PACKED_ZIPMAP, PACKED_INTSET };

/*     struct packed walk = packed_open(in, PACKED_LISTPACK, bytes);
 *     while (packed_has_more(&walk)) use(packed_text(&walk, digits)); */
struct packed {
    struct rdb_in *in;
    enum packing packing;
    struct slice rest;
    size_t count, declared_count;
    size_t previous_size, declared_last_size; /* In a ziplist. */
    size_t width;                             /* In an intset, */
    int64_t previous_integer;                 /* which must ascend. */
};

struct packed packed_open(struct rdb_in *in, enum packing packing, struct slice bytes);
bool packed_has_more(struct packed *walk);

/* Each takes the next element, and fails if there is none. An integer is formatted in `digits`. */
struct slice packed_text(struct packed *walk, char digits[INT_TEXT_LIMIT]);
int64_t packed_integer(struct packed *walk);

/* Building a listpack. Start from {0}, and free `bytes` in the end. */
struct listpack {
    struct buffer bytes;
    size_t count;
    bool has_disputed_size; /* It has held an element that Redis 7.0 would misread. */
};

void listpack_start(struct listpack *listpack); /* Empties it. */
void listpack_add_text(struct listpack *listpack, struct slice text);
void listpack_add_integer(struct listpack *listpack, int64_t integer);
struct slice listpack_finish(struct listpack *listpack);
