/* cuckoo_chunks.h: a cuckoo filter as a series of chunks, to move it one command at a time.
 * Contract: chunks and cursors are not trusted. A call that fails changes nothing. */
#pragma once
#include "extensions/cuckoo/cuckoo.h"
#include "extensions/sketch/chunks.h"

enum { CUCKOO_DESCRIPTION_SIZE = 38 };

void cuckoo_describe(const struct cuckoo *cuckoo, struct buffer *description);
/* Makes a filter whose slots are all free, from a zeroed handle. */
bool cuckoo_from_description(struct cuckoo *cuckoo, struct slice description, size_t max_size);

/* The chunk of slots after a cursor. It is empty if there is none. */
struct slice cuckoo_chunk_after(const struct cuckoo *cuckoo, int64_t cursor);
bool cuckoo_put_chunk(struct cuckoo *cuckoo, int64_t cursor, struct slice chunk);
