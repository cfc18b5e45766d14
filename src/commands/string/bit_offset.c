#include "commands/string/bit_offset.h"

#include "engine/client/limits.h"
#include "structures/bitmap.h"
#include "text/number.h"
#include "types/string/string.h"

uint64_t args_bit_offset(struct args *args, unsigned width) {
    struct slice word = args_next(args);
    bool scaled = width && slice_starts_with(word, S("#"));
    int64_t offset;
    if (number_parse_int(slice_skip(word, scaled), &offset) &&
        !__builtin_mul_overflow(offset, scaled ? width : 1, &offset) && offset >= 0 &&
        offset / 8 < limits_bulk_size(args->caller))
        return (uint64_t)offset;
    args_fail(args, "ERR bit offset is not an integer or out of range");
    return 0;
}

bool string_reach_bits(struct string *string, uint64_t bit_count, bool *grew) {
    size_t size = (bit_count + 7) / 8;
    *grew = size > string_slice(string).size;
    return !*grew || string_resize(string, size);
}

void string_set_bits(struct string *string, uint64_t offset, unsigned width, uint64_t value) {
    size_t first = offset / 8, last = (offset + width - 1) / 8;
    bitmap_set(string_edit(string, first, last - first + 1), offset, width, value);
}
