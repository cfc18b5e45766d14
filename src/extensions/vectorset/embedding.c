#include "extensions/vectorset/embedding.h"

#include <math.h>

enum { Q8_STEPS = 127, WORD_BITS = 64 };

const char *quantization_name(enum quantization quantization) {
    return (const char *[]){"f32", "int8", "bin"}[quantization];
}

static size_t words_for(size_t dimensions) { return (dimensions + WORD_BITS - 1) / WORD_BITS; }

static size_t components_size(struct embedding_form form) {
    return form.quantization == QUANT_Q8     ? form.dimensions
           : form.quantization == QUANT_NONE ? form.dimensions * sizeof(float)
                                             : words_for(form.dimensions) * sizeof(uint64_t);
}

static float float_at(const void *stored, size_t offset) {
    float value;
    memcpy(&value, (const char *)stored + offset, sizeof value);
    return value;
}

/* Distances */

/* A vector with a NaN in it is as far as can be from any other. */
static float distance_for(float cosine) {
    cosine = cosine > -1 ? cosine : -1;
    return 1 - (cosine < 1 ? cosine : 1);
}

static void measure_floats(const struct space *space, const void *one, const void *const *others,
                           size_t count, float *distances) {
    kernel_dot_floats((struct comparison){one, others, count, space->dimensions}, distances);
    for (size_t i = 0; i < count; i++) distances[i] = distance_for(distances[i]);
}

static void measure_q8(const struct space *space, const void *one, const void *const *others,
                       size_t count, float *distances) {
    int32_t products[HNSW_BATCH];
    kernel_dot_bytes((struct comparison){one, others, count, space->dimensions}, products);
    size_t range_at = space->dimensions + sizeof(float);
    float unit = float_at(one, range_at) / Q8_STEPS;
    for (size_t i = 0; i < count; i++) {
        float other_unit = float_at(others[i], range_at) / Q8_STEPS;
        distances[i] = distance_for((float)products[i] * (unit * other_unit));
    }
}

static void measure_bits(const struct space *space, const void *one, const void *const *others,
                         size_t count, float *distances) {
    int32_t differing[HNSW_BATCH];
    kernel_differing_bits((struct comparison){one, others, count, words_for(space->dimensions)},
                          differing);
    for (size_t i = 0; i < count; i++)
        distances[i] = (float)differing[i] * 2 / (float)space->dimensions;
}

struct space embedding_space(struct embedding_form form) {
    size_t size = components_size(form) + sizeof(float);
    if (form.quantization == QUANT_Q8)
        return (struct space){form.dimensions, size + sizeof(float), measure_q8};
    return (struct space){form.dimensions, size,
                          form.quantization == QUANT_NONE ? measure_floats : measure_bits};
}

/* Parts */

struct embedding embedding_parts(struct embedding_form form, const void *stored) {
    size_t size = components_size(form);
    return (struct embedding){{stored, size},
                              float_at(stored, size),
                              form.quantization == QUANT_Q8 ? float_at(stored, size + sizeof(float))
                                                            : 0};
}

static void put_scales(struct embedding_form form, float norm, float range, void *stored) {
    float scales[] = {norm, range};
    size_t size = components_size(form);
    memcpy((char *)stored + size, scales, embedding_space(form).size - size);
}

bool embedding_assemble(struct embedding_form form, struct embedding parts, void *stored) {
    struct slice components = parts.components;
    if (components.size != components_size(form)) return false;
    if (form.quantization == QUANT_Q8 && memchr(components.data, 0x80, components.size))
        return false;
    memcpy(stored, components.data, components.size);
    put_scales(form, parts.norm, parts.range, stored);
    return true;
}

/* Quantising. Each step rounds to a float where Redis's does. */

static float norm_of(const float *values, size_t dimensions) {
    float sum = 0;
    for (size_t i = 0; i < dimensions; i++) sum += values[i] * values[i];
    return sum == 0 ? 1 : sqrtf(sum);
}

/* Returns the range. */
static float encode_q8(const float *values, size_t dimensions, float norm, int8_t *bytes) {
    float largest = 0;
    for (size_t i = 0; i < dimensions; i++) largest = MAX(fabsf(values[i]), largest);
    float range = isfinite(norm) ? largest / norm : 0, scale = Q8_STEPS / range;
    memset(bytes, 0, dimensions);
    for (size_t i = 0; isfinite(scale) && i < dimensions; i++) {
        float steps = values[i] / norm * scale;
        bytes[i] = (int8_t)(steps + copysignf(0x1.fffffep-2F, steps)); /* As roundf, but inlined. */
    }
    return range;
}

void embedding_encode(struct embedding_form form, const float *values, void *stored) {
    float norm = norm_of(values, form.dimensions), range = 0;
    if (form.quantization == QUANT_Q8) {
        range = encode_q8(values, form.dimensions, norm, stored);
    } else if (form.quantization == QUANT_NONE) {
        for (size_t i = 0; i < form.dimensions; i++) ((float *)stored)[i] = values[i] / norm;
    } else {
        uint8_t *bits = memset(stored, 0, components_size(form));
        for (size_t i = 0; i < form.dimensions; i++) bits[i / 8] |= (values[i] / norm > 0) << i % 8;
    }
    put_scales(form, norm, range, stored);
}

void embedding_decode(struct embedding_form form, const void *stored, float *values) {
    struct embedding parts = embedding_parts(form, stored);
    for (size_t i = 0; i < form.dimensions; i++) {
        if (form.quantization == QUANT_Q8)
            values[i] = (float)((const int8_t *)stored)[i] * parts.range / Q8_STEPS * parts.norm;
        else if (form.quantization == QUANT_NONE)
            values[i] = float_at(stored, i * sizeof(float)) * parts.norm;
        else
            values[i] = ((const uint8_t *)stored)[i / 8] >> i % 8 & 1 ? 1 : -1;
    }
}
