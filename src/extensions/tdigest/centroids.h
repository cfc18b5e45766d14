/* centroids.h: the arithmetic of Dunning and Ertl's merging t-digest, on plain arrays.
 * Contract: means are finite, and weights are whole numbers from 1 up. Sorting is stable, so
 *           sorting an array in any number of stages gives the same order. */
#pragma once
#include <math.h>
#include <stddef.h>

/* Some observations, of which only the mean is kept. A blob's bytes are not aligned for it. */
struct __attribute__((packed, may_alias)) centroid {
    double mean, weight;
};

void centroids_sort(struct centroid *centroids, size_t count, size_t sorted_count);

/* Joins sorted centroids that have `weight` in all, as far as the compression allows: much around
 * the median, and not at all at the ends. Returns how many are left, which is at most `most`, or 3.
 * Compressing those again changes nothing. */
size_t centroids_compress(struct centroid *centroids, size_t count, double weight,
                          double compression, size_t most);

/* Rounding must not take a mean past what it is the mean of. */
static inline double clamped(double number, double low, double high) {
    return number < low ? low : number > high ? high : number;
}
