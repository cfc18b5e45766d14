/* rdb_stream.h: streams, in the five forms that Redis has had.
 *
 *   stream:    | nodes | length | last ID | history (19) | groups | producers (26) |
 *   history:   | first ID | highest deleted ID | entries added |
 *   node:      | base ID, as a string | listpack |
 *   listpack:  | live | deleted | count | name | ... | 0 | entry | entry | ... |
 *   entry:     | flags | ms | sequence | value | ... | elements so far |
 *   or:        | flags | ms | sequence | count | name | value | ... | elements so far |
 *   group:     | name | last ID | read (19) | pending | consumers | released IDs (27) |
 *   consumer:  | name | seen | active (21) | pending IDs |
 *   producers: | seconds | most messages | each producer | messages added | duplicates |
 *   producer:  | name | messages, the oldest first |
 *   message:   | iid | its entry's ID |
 *
 * A number in brackets is the first type with that part. Plurals start with their count. */
#pragma once
#include "formats/rdb/rdb.h"
#include "formats/rdb/rdb_input.h"

enum { RDB_ENTRY_DELETED = 1, RDB_ENTRY_SHARES_NAMES = 2 };

/* The oldest form that holds the stream. It may lose consumers' active times, unless `exact`. */
enum rdb_code rdb_stream_code(const struct stream *stream, bool exact);
void rdb_put_stream(struct rdb_out *out, const struct stream *stream, enum rdb_code code);

struct stream rdb_get_stream(struct rdb_in *in, enum rdb_code code); /* Free it even on failure. */
