#include "cli/cluster/ranges.h"

#include "cli/terminal/console.h"

void ranges_add(range_vector *ranges, struct range range) {
    if (ranges->count && ranges->items[ranges->count - 1].last + 1 == range.first)
        ranges->items[ranges->count - 1].last = range.last;
    else
        VECTOR_PUSH(ranges, range);
}

int ranges_count_slots(const range_vector *ranges) {
    int count = 0;
    for (size_t i = 0; i < ranges->count; i++)
        count += ranges->items[i].last - ranges->items[i].first + 1;
    return count;
}

bool ranges_equal(const range_vector *a, const range_vector *b) {
    return a->count == b->count &&
           (!a->count || memcmp(a->items, b->items, a->count * sizeof *a->items) == 0);
}

void ranges_print(const range_vector *ranges) {
    for (size_t i = 0; i < ranges->count; i++) {
        struct range range = ranges->items[i];
        console_print("%s[%d", i ? "," : "", range.first);
        if (range.last > range.first) console_print("-%d", range.last);
        console_print("]");
    }
}
