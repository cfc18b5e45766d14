/* bloom_chunks.h: a Bloom filter as a series of chunks, to move it one command at a time.
 * Contract: chunks and cursors are not trusted. A call that fails changes nothing. */
#pragma once
#include "extensions/bloom/bloom.h"
#include "extensions/sketch/chunks.h"

void bloom_describe(const struct bloom *bloom, struct buffer *description);
/* Makes a filter whose bits are all zero, from a zeroed handle. */
bool bloom_from_description(struct bloom *bloom, struct slice description, size_t max_size);

/* The chunk of bits after a cursor. It is empty if there is none. */
struct slice bloom_chunk_after(const struct bloom *bloom, int64_t cursor);
enum chunk_fit bloom_put_chunk(struct bloom *bloom, int64_t cursor, struct slice chunk);
