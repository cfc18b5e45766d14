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

/* A centroid may weigh up to q(1 - q) / strictness, where q is the quantile at either edge. */
static size_t join(struct centroid *centroids, size_t count, double weight, double strictness) {
    size_t kept = 0;
    double before = 0, left_room = 0;
    struct centroid open = centroids[0];
    for (size_t i = 1; i < count; i++) {
        struct centroid next = centroids[i];
        double joined = open.weight + next.weight, size = joined * strictness;
        double right = (before + joined) / weight;
        if (size <= left_room && size <= right * (1 - right)) {
            open =
                (struct centroid){point_between(open.mean, next.mean, next.weight, joined), joined};
            continue;
        }
        before += open.weight;
        left_room = before / weight * (1 - before / weight);
        centroids[kept++] = open;
        open = next;
    }
    centroids[kept++] = open;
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
