#include "memory/text_arena.h"

#include "base/macros.h"
#include "memory/memory.h"

enum { BLOCK_BYTES = 2032 }; /* With its header, a block fills a size class. */

struct arena_block {
    struct arena_block *older;
    size_t used;
    char bytes[]; /* BLOCK_BYTES of them, or one longer text. */
};

struct slice text_arena_copy(struct text_arena *arena, struct slice text) {
    struct arena_block *block = arena->newest;
    if (!block || block->used + text.size > BLOCK_BYTES) {
        block = memory_alloc(sizeof *block + MAX(text.size, BLOCK_BYTES));
        block->older = arena->newest;
        block->used = 0;
        arena->newest = block;
    }
    text.data = memcpy(block->bytes + block->used, text.data, text.size);
    block->used += text.size;
    return text;
}

void text_arena_free(struct text_arena *arena) {
    for (struct arena_block *block; (block = arena->newest); memory_free(block))
        arena->newest = block->older;
}
