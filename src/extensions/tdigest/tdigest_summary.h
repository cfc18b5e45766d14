/* tdigest_summary.h: estimates from a t-digest's compressed centroids.
 *
 * Think of the observations in order, each one unit wide. A centroid of one is exact over its unit.
 * A heavier one is exact only at its middle, and values between centroids are interpolated.
 * Contract: a summary is a copy, and never changes. Each estimate takes O(log n), except the mean.
 */
#pragma once
#include "extensions/tdigest/tdigest.h"

struct summary;

/* The digest must have observations. Release the summary with memory_free. */
struct summary *summary_create(const struct tdigest *digest);

/* The value at a position from 0 to the number of observations. */
double summary_value_at(const struct summary *summary, double position);

/* How many observations are below a value, with half of those that equal it. */
double summary_position_of(const struct summary *summary, double value);

/* The mean of the observations between two whole positions, of which the first is the lower. */
double summary_mean_between(const struct summary *summary, double start, double end);
