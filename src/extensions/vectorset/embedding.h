/* embedding.h: a vector as a vector set stores it: scaled to length 1, and then quantised.
 *
 *   | components | norm: 4 | range: 4, in Q8 alone |
 *
 * A Q8 component is a byte in units of range / 127. A binary one is a sign, and they fill whole
 * 64-bit words. A distance is 1 less the cosine, so it runs from 0 to 2. */
#pragma once
#include "structures/vectors/hnsw.h"

enum quantization { QUANT_NONE, QUANT_Q8, QUANT_BINARY }; /* As files number them. */

struct embedding_form {
    enum quantization quantization;
    size_t dimensions;
};

struct embedding {
    struct slice components;
    float norm; /* Before scaling. */
    float range;
};

const char *quantization_name(enum quantization quantization); /* As replies give it. */
struct space embedding_space(struct embedding_form form);

/* `stored` has the space's size, and `values` its dimensions. */
void embedding_encode(struct embedding_form form, const float *values, void *stored);
void embedding_decode(struct embedding_form form, const void *stored, float *values);

struct embedding embedding_parts(struct embedding_form form, const void *stored);
/* The reverse. Fails if the components are not of that form. */
bool embedding_assemble(struct embedding_form form, struct embedding parts, void *stored);
