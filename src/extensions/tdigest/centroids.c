#include "extensions/tdigest/centroids.h"

#include <stdbool.h>

#include "base/macros.h"
#include "memory/memory.h"

enum { SHORT_RUN = 48 };

static void sort_by_insertion(struct centroid *centroids, size_t count) {
    for (size_t i = 1; i < count; i++) {
        struct centroid next = centroids[i];
        size_t at = i;
        for (; at > 0 && centroids[at - 1].mean > next.mean; at--)
            centroids[at] = centroids[at - 1];
        centroids[at] = next;
    }
}

/* Merges the sorted runs before and after `split`, from the back. The second goes by `scratch`. */
static void merge_runs(struct centroid *centroids, size_t count, size_t split,
                       struct centroid *scratch) {
    size_t first = split, second = count - split;
    memcpy(scratch, centroids + split, second * sizeof *scratch);
    for (; second > 0; second--) {
        struct centroid next = scratch[second - 1];
        for (; first > 0 && centroids[first - 1].mean > next.mean; first--)
            centroids[first + second - 1] = centroids[first - 1];
        centroids[first + second - 1] = next;
    }
}

static void sort_by_merging(struct centroid *centroids, size_t count, struct centroid *scratch) {
    for (size_t at = 0; at < count; at += SHORT_RUN)
        sort_by_insertion(centroids + at, MIN(count - at, SHORT_RUN));
    for (size_t run = SHORT_RUN; run < count; run *= 2)
        for (size_t at = 0; at + run < count; at += 2 * run)
            merge_runs(centroids + at, MIN(count - at, 2 * run), run, scratch);
}

void centroids_sort(struct centroid *centroids, size_t count, size_t sorted_count) {
    size_t unsorted = count - sorted_count;
    if (unsorted == 0) return;
    struct centroid room[SHORT_RUN];
    struct centroid *scratch = unsorted > SHORT_RUN ? memory_alloc(unsorted * sizeof *room) : room;
    sort_by_merging(centroids + sorted_count, unsorted, scratch);
    merge_runs(centroids, count, sorted_count, scratch);
    if (scratch != room) memory_free(scratch);
}

/* Weights times this add up to less than 1, so a weighted sum of means cannot overflow. */
static const double weight_scale = 0x1p-54;

/* A centroid may weigh up to q(1 - q) / strictness, where q is the quantile at either edge. */
static size_t join(struct centroid *centroids, size_t count, double weight, double strictness) {
    size_t kept = 0;
    double before = 0, cost = strictness * weight * weight; /* Saves dividing for each q. */
    for (size_t first = 0, end; first < count; first = end) {
        double left_room = before * (weight - before), joined = centroids[first].weight;
        double sum = centroids[first].mean * (joined * weight_scale);
        for (end = first + 1; end < count; end++) {
            double wider = joined + centroids[end].weight, right = before + wider;
            if (wider * cost > left_room || wider * cost > right * (weight - right)) break;
            sum += centroids[end].mean * (centroids[end].weight * weight_scale);
            joined = wider;
        }
        double mean = sum / (joined * weight_scale);
        centroids[kept++] = (struct centroid){
            clamped(mean, centroids[first].mean, centroids[end - 1].mean), joined};
        before += joined;
    }
    return kept;
}

size_t centroids_compress(struct centroid *centroids, size_t count, double weight,
                          double compression, size_t most) {
    if (count <= 2) return count;
    double strictness = compression / (2 * M_PI * weight * log(weight));
    /* Only a tiny compression with a vast weight can need a second round. */
    for (; (count = join(centroids, count, weight, strictness)) > MAX(most, 3); strictness /= 2) {
    }
    return count;
}
