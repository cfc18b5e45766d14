/* chain_link.h: a chain's reference to one chunk, which may be LZF-compressed.
 * Contract:  a compressed chunk is stored as a chunk of one element, the LZF data, so it is shared,
 *            copied, compacted and released like any other. For anything else, use chain_link_read
 *            or chain_link_expand.
 * Threads:   each thread has one scratch chunk, which any call here may overwrite. */
#pragma once
#include "structures/packed/chunk.h"

struct chain_link {
    struct chunk *chunk;
    uint16_t count;         /* Of elements. */
    bool is_incompressible; /* Compression has been tried, and did not pay. */
    uint32_t plain_size;    /* The chunk_size before compression, or 0 if it is not compressed. */
};

static inline struct chain_link chain_link_to(struct chunk *chunk) {
    return (struct chain_link){chunk, chunk ? chunk->count : 0};
}

static inline bool chain_link_is_compressed(const struct chain_link *link) {
    return link->plain_size > 0;
}

static inline size_t chain_link_size(const struct chain_link *link) {
    return chain_link_is_compressed(link) ? link->plain_size : chunk_size(link->chunk);
}

/* The elements, without changing the link. Compressed ones are put in the scratch chunk. */
const struct chunk *chain_link_decompress(const struct chain_link *link);
static inline const struct chunk *chain_link_read(const struct chain_link *link) {
    return UNLIKELY(chain_link_is_compressed(link)) ? chain_link_decompress(link) : link->chunk;
}

void chain_link_compress(struct chain_link *link);         /* If that saves enough. */
struct chunk **chain_link_expand(struct chain_link *link); /* Decompresses it, for editing. */
