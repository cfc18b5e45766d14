/* words.h: a line of words, quoted as in inline commands, config files and redis-cli.
 * Spaces separate words. "Double quotes" allow \n, \r, \t, \b, \a, \xHH and \ before anything
 * else; 'single quotes' allow only \'. */
#pragma once
#include "memory/buffer.h"
#include "memory/vector.h"

typedef VECTOR(struct slice) slice_vector;

struct words {
    slice_vector list; /* These point into `bytes`. */
    struct buffer bytes;
};

/* Replaces the contents of `words`, which starts zeroed. Fails on unbalanced quotes. */
bool words_split(struct words *words, struct slice line);
void words_free(struct words *words);

/* Appends `word` in double quotes, as printable ASCII that words_split reads back. */
void words_quote(struct buffer *out, struct slice word);

/* Copies slices and their bytes into one block, to be released with memory_free. */
struct slice *words_copy(const struct slice *words, size_t count);

/* The same, into a block of the caller's that has words_copy_size bytes. */
struct slice *words_copy_to(void *block, const struct slice *words, size_t count);
size_t words_copy_size(const struct slice *words, size_t count);
