#include "structures/packed/chain_link.h"

#include <liblzf/lzf.h>
#include <pthread.h>
#include <stdlib.h>

#include "base/log.h"

enum {
    SMALLEST_COMPRESSED = 64,
    LARGEST_COMPRESSED =
        1 << 20,           /* Bounds each thread's scratch, and the time that a push takes. */
    LEAST_SAVED_PARTS = 8, /* A saving below this fraction is lost to the allocator. */
};

/* The thread's scratch chunk. It comes from malloc, because its destructor runs after the thread
 * has given up its slot and its slab cache. */

static pthread_key_t scratch_key;
static _Thread_local size_t scratch_size;

__attribute__((constructor)) static void prepare(void) {
    REQUIRE(pthread_key_create(&scratch_key, free) == 0);
}

static void *scratch_of_size(size_t size) {
    void *scratch = pthread_getspecific(scratch_key);
    if (size <= scratch_size) return scratch;
    free(scratch);
    scratch = malloc(size);
    if (!scratch || pthread_setspecific(scratch_key, scratch) != 0)
        log_panic("out of memory allocating %zu bytes", size);
    scratch_size = size;
    return scratch;
}

/* Compressing and back */

void chain_link_compress(struct chain_link *link) {
    if (chain_link_is_compressed(link) || link->is_incompressible) return;
    struct chunk *plain = link->chunk;
    size_t size = chunk_size(plain), used = size - sizeof *plain;
    if (used < SMALLEST_COMPRESSED || used > LARGEST_COMPRESSED) return;

    char *out = scratch_of_size(size);
    size_t room = used - used / LEAST_SAVED_PARTS;
    struct slice lzf = {out, lzf_compress(plain->bytes + plain->first, used, out, room)};
    link->is_incompressible = lzf.size == 0;
    if (link->is_incompressible) return;
    link->chunk = chunk_create(element_of((struct datum){lzf}), 0, BACK);
    link->plain_size = (uint32_t)size;
    chunk_release(plain);
}

const struct chunk *chain_link_decompress(const struct chain_link *link) {
    struct gap gap = chunk_end(link->chunk, FRONT);
    struct element lzf = gap_step(&gap, FRONT);
    struct chunk *plain = scratch_of_size(link->plain_size);
    uint32_t used = link->plain_size - (uint32_t)sizeof *plain;
    *plain = (struct chunk){.count = link->count, .last = used - 1};
    REQUIRE(lzf_decompress(lzf.data, lzf.size, plain->bytes, used) == used);
    return plain;
}

struct chunk **chain_link_expand(struct chain_link *link) {
    struct chunk *plain = link->chunk;
    if (chain_link_is_compressed(link)) {
        plain = chunk_copy(chain_link_decompress(link));
        chunk_release(link->chunk);
    }
    *link = chain_link_to(plain);
    return &link->chunk;
}
