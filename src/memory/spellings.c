#include "memory/spellings.h"

#include "base/macros.h"
#include "memory/memory.h"

enum { BLOCK_BYTES = 2032 }; /* With its header, a block fills a size class. */

struct spelling_block {
    struct spelling_block *older;
    size_t used;
    char bytes[]; /* BLOCK_BYTES of them, or one longer text. */
};

struct slice spellings_copy(struct spellings *spellings, struct slice text) {
    struct spelling_block *block = spellings->newest;
    if (!block || block->used + text.size > BLOCK_BYTES) {
        block = memory_alloc(sizeof *block + MAX(text.size, BLOCK_BYTES));
        block->older = spellings->newest;
        block->used = 0;
        spellings->newest = block;
    }
    text.data = memcpy(block->bytes + block->used, text.data, text.size);
    block->used += text.size;
    return text;
}

void spellings_free(struct spellings *spellings) {
    for (struct spelling_block *block; (block = spellings->newest); memory_free(block))
        spellings->newest = block->older;
}
