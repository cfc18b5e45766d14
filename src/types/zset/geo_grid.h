/* geo_grid.h: the sphere and the grid over it. For geo.c and geo_cover.c alone. */
#pragma once
#include <math.h>
#include <stdint.h>

#define EARTH_RADIUS_M 6372797.560856
#define RADIANS_PER_DEGREE (M_PI / 180)

enum { AXIS_BITS = 26, AXIS_CELLS = 1 << AXIS_BITS };

static inline double radians(double degrees) { return degrees * RADIANS_PER_DEGREE; }

/* An axis runs from -limit to limit. */
static inline uint32_t cell_at(double degrees, double limit) {
    return (uint32_t)((degrees + limit) / (2 * limit) * AXIS_CELLS);
}

/* Mask i keeps every other group of 2^i bits. */
static const uint64_t alternating[] = {0x5555555555555555, 0x3333333333333333, 0x0f0f0f0f0f0f0f0f,
                                       0x00ff00ff00ff00ff, 0x0000ffff0000ffff, 0x00000000ffffffff};

static inline uint64_t to_even_bits(uint64_t bits) {
    for (int i = 4; i >= 0; i--) bits = (bits | bits << (1 << i)) & alternating[i];
    return bits;
}

static inline uint32_t from_even_bits(uint64_t bits) {
    bits &= alternating[0];
    for (int i = 0; i <= 4; i++) bits = (bits | bits >> (1 << i)) & alternating[i + 1];
    return (uint32_t)bits;
}

static inline uint64_t interleave(uint32_t column, uint32_t row) {
    return to_even_bits(column) << 1 | to_even_bits(row);
}
