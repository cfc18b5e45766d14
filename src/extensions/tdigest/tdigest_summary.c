#include "extensions/tdigest/tdigest_summary.h"

#include "memory/memory.h"

/* A centroid, and the position of its first observation. It ends where the next starts. */
struct band {
    double mean, start;
};

struct summary {
    double min, max, weight;
    size_t count;
    struct band bands[]; /* After the last, one more starts at `weight`. */
};

struct summary *summary_create(const struct tdigest *digest) {
    const struct tdigest_header *header = tdigest_header(digest);
    struct buffer copy = {0};
    size_t count = tdigest_copy_compressed(digest, &copy);
    const struct centroid *centroids = (const struct centroid *)copy.data;
    ASSERT(count > 0);

    struct summary *summary = memory_alloc(sizeof *summary + (count + 1) * sizeof(struct band));
    *summary = (struct summary){header->min, header->max, header->weight, count};
    double position = 0;
    for (size_t i = 0; i < count; position += centroids[i++].weight)
        summary->bands[i] = (struct band){centroids[i].mean, position};
    summary->bands[count] = (struct band){header->max, position};
    buffer_free(&copy);
    return summary;
}

/* Steps: the estimate is flat along each, and slopes from each to the next. */

struct step {
    double value, start, end;
};

/* Step 0 is the minimum, then come the centroids, and then the maximum. An extreme that is not a
 * centroid by itself is the first or last observation of one. */
static struct step step_at(const struct summary *summary, size_t index) {
    const struct band *bands = summary->bands;
    double weight = summary->weight;
    if (index == 0) return (struct step){summary->min, 0, bands[1].start > 1};
    if (index > summary->count) {
        bool is_inside = weight - bands[summary->count - 1].start > 1;
        return (struct step){summary->max, weight - is_inside, weight};
    }
    double start = bands[index - 1].start, end = bands[index].start;
    double inset = end - start > 1 ? (end - start) / 2 : 0;
    return (struct step){bands[index - 1].mean, start + inset, end - inset};
}

/* The point `part / whole` of the way from `low` up to `high`, even if their distance overflows. */
static double point_between(double low, double high, double part, double whole) {
    double step = (high - low) * part / whole, fraction = part / whole;
    return clamped(isfinite(step) ? low + step : low * (1 - fraction) + high * fraction, low, high);
}

/* How many centroids have a mean below a value, or with `or_equal` not above it. */
static size_t count_below(const struct summary *summary, double value, bool or_equal) {
    size_t low = 0, high = summary->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        double mean = summary->bands[middle].mean;
        if (mean < value || (or_equal && mean == value))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* The centroid that holds a position. The last also holds the very end. */
static size_t band_at(const struct summary *summary, double position) {
    size_t low = 0, high = summary->count;
    while (high - low > 1) {
        size_t middle = (low + high) / 2;
        *(summary->bands[middle].start <= position ? &low : &high) = middle;
    }
    return low;
}

double summary_value_at(const struct summary *summary, double position) {
    if (position < 1) return summary->min;
    if (position >= summary->weight - 1) return summary->max;
    size_t index = band_at(summary, position) + 1;
    index -= position < step_at(summary, index).start;
    struct step left = step_at(summary, index), right = step_at(summary, index + 1);
    if (position <= left.end || right.start <= left.end) return left.value;
    return point_between(left.value, right.value, position - left.end, right.start - left.end);
}

double summary_position_of(const struct summary *summary, double value) {
    if (value < summary->min) return 0;
    if (value > summary->max) return summary->weight;
    size_t below = count_below(summary, value, false), up_to = count_below(summary, value, true);
    if (below < up_to) return (summary->bands[below].start + summary->bands[up_to].start) / 2;
    if (value == summary->min) return 0.5;
    if (value == summary->max) return summary->weight - 0.5;

    struct step left = step_at(summary, below), right = step_at(summary, below + 1);
    double part = value - left.value, whole = right.value - left.value;
    if (!isfinite(whole)) {
        part = value / 2 - left.value / 2;
        whole = right.value / 2 - left.value / 2;
    }
    return point_between(left.end, right.start, part, whole);
}

/* A long double holds any sum of them. */
double summary_mean_between(const struct summary *summary, double start, double end) {
    ASSERT(start < end && end <= summary->weight);
    long double sum = 0;
    for (const struct band *band = &summary->bands[band_at(summary, start)]; band->start < end;
         band++)
        sum += (long double)band->mean * (MIN(band[1].start, end) - MAX(band->start, start));
    return (double)(sum / (end - start));
}
