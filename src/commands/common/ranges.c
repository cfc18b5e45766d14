#include "commands/common/ranges.h"

#include "base/macros.h"

struct span span_of_indexes(int64_t start, int64_t stop, size_t length) {
    int64_t end = (int64_t)length;
    int64_t first = start < 0 ? MAX(start + end, 0) : start;
    int64_t last = stop < 0 ? stop + end : MIN(stop, end - 1);
    if (first > last) return (struct span){0, 0};
    return (struct span){(size_t)first, (size_t)(last - first + 1)};
}
