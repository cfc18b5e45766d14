#include "extensions/array/ring.h"

static struct ring_window window_before(uint64_t end, uint64_t length, uint64_t count) {
    uint64_t newer = MIN(count, end), older = count - newer;
    return (struct ring_window){{length - older, older}, {end - newer, newer}};
}

struct ring_window ring_window(const struct array *array, uint64_t count) {
    uint64_t length = array_length(array), cursor = array_cursor(array);
    ASSERT(count <= length);
    return window_before(cursor ? cursor : length, length, count);
}

bool ring_needs_resize(const struct array *array, uint64_t size) {
    uint64_t length = array_length(array), cursor = array_cursor(array);
    return length > size || (length < size && cursor > 0 && cursor < length);
}

/* Narrows a part to the elements at its top that have no gap between them. */
static struct ring_part unbroken_top(const struct array *array, struct ring_part part) {
    if (part.count == 0) return part;
    uint64_t end = part.low + part.count, low = end;
    struct array_walk walk = array_walk(array, end - 1, part.low);
    for (struct array_element each; array_next(&walk, &each) && each.index == low - 1;) low--;
    return (struct ring_part){low, end - low};
}

static void append(struct array *to, const struct array *from, struct ring_part part) {
    if (part.count == 0) return;
    struct array_walk walk = array_walk(from, part.low, part.low + part.count - 1);
    for (struct array_element each; array_next(&walk, &each);)
        array_set(to, array_length(to), each.item);
}

struct array ring_resized(const struct array *array, uint64_t size) {
    uint64_t length = array_length(array), cursor = array_cursor(array);
    /* A cursor beyond the end wraps around here, though not in ring_window. So it is in Redis. */
    uint64_t end = cursor ? (cursor - 1) % length + 1 : length;
    struct ring_window window = window_before(end, length, MIN(size, length));
    struct ring_part newer = unbroken_top(array, window.newer);

    struct array resized = {0};
    if (newer.count == window.newer.count)
        append(&resized, array, unbroken_top(array, window.older));
    append(&resized, array, newer);
    array_seek(&resized, array_length(&resized));
    return resized;
}
