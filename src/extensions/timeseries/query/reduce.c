#include "extensions/timeseries/query/reduce.h"

/* What is left of one input. */
struct run {
    int64_t rank; /* Its next time, negated for a backward query. */
    size_t input;
    const struct sample *next, *end;
};

/* A binary heap, with the run that is due first on top. */
struct run_heap {
    struct run *runs;
    size_t count;
};

/* Ties go by the inputs' order, so that a sum always rounds the same way. */
static bool precedes(const struct run *a, const struct run *b) {
    return a->rank < b->rank || (a->rank == b->rank && a->input < b->input);
}

static void sift_down(struct run_heap *heap, size_t at) {
    struct run *runs = heap->runs, sinking = runs[at];
    for (size_t child; (child = 2 * at + 1) < heap->count; at = child) {
        child += child + 1 < heap->count && precedes(&runs[child + 1], &runs[child]);
        if (!precedes(&runs[child], &sinking)) break;
        runs[at] = runs[child];
    }
    runs[at] = sinking;
}

static double pop_value(struct run_heap *heap, int64_t direction) {
    struct run *top = heap->runs;
    double value = top->next++->value;
    if (top->next < top->end)
        top->rank = top->next->time * direction;
    else
        *top = heap->runs[--heap->count];
    sift_down(heap, 0);
    return value;
}

sample_vector reduce_rows(const sample_vector *inputs, size_t count, enum aggregator reducer,
                          const struct range_query *query) {
    int64_t direction = query->is_backward ? -1 : 1;
    struct run_heap heap = {memory_alloc(count * sizeof *heap.runs)};
    for (size_t i = 0; i < count; i++) {
        const struct sample *first = inputs[i].items;
        if (inputs[i].count)
            heap.runs[heap.count++] =
                (struct run){first->time * direction, i, first, first + inputs[i].count};
    }
    for (size_t i = heap.count / 2; i-- > 0;) sift_down(&heap, i);

    sample_vector rows = {0};
    while (heap.count && rows.count < query->most_rows) {
        struct sample first = *heap.runs->next;
        struct tally tally = EMPTY_TALLY;
        if (isfinite(first.value)) tally.origin = first.value;
        while (heap.count && heap.runs->next->time == first.time)
            tally_take(&tally, pop_value(&heap, direction));
        bool is_void = reducer == AGGREGATE_SUM && tally.count == 0;
        VECTOR_PUSH(&rows,
                    (struct sample){first.time, is_void ? NAN : tally_result(&tally, reducer)});
    }
    memory_free(heap.runs);
    return rows;
}
