/* projection.h: the matrix by which REDUCE shortens vectors: little-endian floats, with a row for
 * each dimension that is kept. A file may bring any matrix. */
#pragma once
#include "structures/blob.h"

/* The first rows of a Hadamard matrix, as Redis picks. NULL if there is no memory for them. */
struct blob *projection_create(size_t rows, size_t columns);
void projection_apply(const struct blob *matrix, size_t rows, const float *values,
                      float *projected);
