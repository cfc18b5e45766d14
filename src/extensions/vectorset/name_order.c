#include "extensions/vectorset/name_order.h"

enum { LONGEST_RUN = 255, STEP_BYTES = 256 };

/* It is never empty. */
struct name_run {
    uint32_t count;
    uint32_t numbers[];
};

static bool is_below(struct naming naming, uint32_t number, struct slice name) {
    return slice_compare(naming.name_of(naming.owner, number), name) < 0;
}

/* A name after all the others gets the place at the end of the last run. */
struct name_walk name_order_seek(const struct name_order *order, struct naming naming,
                                 struct slice name) {
    struct name_walk place = {0};
    if (!order->runs.count) return place;
    for (size_t high = order->runs.count - 1; place.run < high;) {
        size_t middle = (place.run + high) / 2;
        const struct name_run *run = order->runs.items[middle];
        if (is_below(naming, run->numbers[run->count - 1], name))
            place.run = middle + 1;
        else
            high = middle;
    }
    const struct name_run *run = order->runs.items[place.run];
    for (size_t high = run->count; place.slot < high;) {
        size_t middle = (place.slot + high) / 2;
        if (is_below(naming, run->numbers[middle], name))
            place.slot = middle + 1;
        else
            high = middle;
    }
    return place;
}

bool name_order_next(const struct name_order *order, struct name_walk *walk, uint32_t *number) {
    if (walk->run < order->runs.count && walk->slot == order->runs.items[walk->run]->count)
        *walk = (struct name_walk){walk->run + 1};
    if (walk->run == order->runs.count) return false;
    *number = order->runs.items[walk->run]->numbers[walk->slot++];
    return true;
}

static struct name_walk place_of(const struct name_order *order, struct naming naming,
                                 uint32_t number) {
    return name_order_seek(order, naming, naming.name_of(naming.owner, number));
}

/* Gives a run, which may be NULL, a new length. Long runs share a few sizes of block. */
static struct name_run *resize(struct name_order *order, size_t index, size_t count) {
    struct name_run **run = &order->runs.items[index];
    order->run_bytes -= memory_size(*run);
    size_t size = sizeof **run + count * sizeof(uint32_t);
    *run = memory_resize(
        *run, size < STEP_BYTES ? size : (size + STEP_BYTES - 1) / STEP_BYTES * STEP_BYTES);
    order->run_bytes += memory_size(*run);
    (*run)->count = (uint32_t)count;
    return *run;
}

static struct name_run *insert_run(struct name_order *order, size_t index, size_t count) {
    VECTOR_PUSH(&order->runs, NULL);
    struct name_run **place = &order->runs.items[index];
    memmove(place + 1, place, (order->runs.count - 1 - index) * sizeof(void *));
    *place = NULL;
    return resize(order, index, count);
}

void name_order_add(struct name_order *order, struct naming naming, uint32_t number) {
    struct name_walk at = place_of(order, naming, number);
    struct name_run *run = order->runs.count
                               ? resize(order, at.run, order->runs.items[at.run]->count + 1)
                               : insert_run(order, 0, 1);
    uint32_t *place = &run->numbers[at.slot];
    memmove(place + 1, place, (run->count - 1 - at.slot) * sizeof *place);
    *place = number;
    if (run->count < LONGEST_RUN) return;
    size_t kept = run->count / 2, moved = run->count - kept;
    memcpy(insert_run(order, at.run + 1, moved)->numbers, run->numbers + kept,
           moved * sizeof number);
    resize(order, at.run, kept);
}

void name_order_remove(struct name_order *order, struct naming naming, uint32_t number) {
    struct name_walk at = place_of(order, naming, number);
    struct name_run **run = &order->runs.items[at.run];
    uint32_t *place = &(*run)->numbers[at.slot];
    ASSERT(*place == number);
    memmove(place, place + 1, ((*run)->count - 1 - at.slot) * sizeof *place);
    if (resize(order, at.run, (*run)->count - 1)->count) return;
    order->run_bytes -= memory_size(*run);
    memory_free(*run);
    memmove(run, run + 1, (--order->runs.count - at.run) * sizeof(void *));
}

void name_order_renumber(struct name_order *order, struct naming naming, uint32_t from,
                         uint32_t to) {
    struct name_walk at = place_of(order, naming, from);
    order->runs.items[at.run]->numbers[at.slot] = to;
}

void name_order_clear(struct name_order *order) {
    for (size_t i = 0; i < order->runs.count; i++) memory_free(order->runs.items[i]);
    VECTOR_FREE(&order->runs);
    order->run_bytes = 0;
}

size_t name_order_memory(const struct name_order *order) {
    return order->run_bytes + memory_size(order->runs.items);
}

void name_order_compact(struct name_order *order, size_t run) {
    if (run == 0) order->runs.items = memory_compact(order->runs.items);
    if (run < order->runs.count) order->runs.items[run] = memory_compact(order->runs.items[run]);
}
