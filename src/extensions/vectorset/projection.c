#include "extensions/vectorset/projection.h"

#include <math.h>

#include "structures/vectors/kernels.h"

struct blob *projection_create(size_t rows, size_t columns) {
    struct blob *matrix = NULL;
    size_t size = rows * columns * sizeof(float);
    if (!blob_resize(&matrix, size)) return NULL;
    float *cell = (void *)blob_edit(&matrix, 0, size), scale = 1 / sqrtf((float)columns);
    for (size_t row = 0; row < rows; row++)
        for (size_t column = 0; column < columns; column++)
            *cell++ = __builtin_parityl(row & column) ? -scale : scale;
    return matrix;
}

void projection_apply(const struct blob *matrix, size_t rows, const float *values,
                      float *projected) {
    size_t row_size = blob_size(matrix) / rows;
    for (size_t row = 0; row < rows; row++) {
        const void *cells = blob_slice(matrix).data + row * row_size;
        kernel_dot_floats((struct comparison){values, &cells, 1, row_size / sizeof(float)},
                          &projected[row]);
    }
}
