#include "cluster/map/slot_text.h"

#include "text/number.h"

void slot_text_write(struct buffer *out, const struct slot_set *slots, char separator,
                     bool names_both_ends) {
    size_t start = out->size;
    EACH_SLOT_RANGE (range, slots) {
        if (out->size > start) buffer_append_byte(out, separator);
        buffer_append(out, UINT_SLICE(range.first));
        if (names_both_ends || range.last > range.first) buffer_printf(out, "-%u", range.last);
    }
}

bool slot_parse(struct slice text, unsigned *slot) {
    int64_t number;
    bool is_slot = number_parse_int(text, &number) && number >= 0 && number < SLOT_COUNT;
    *slot = is_slot ? (unsigned)number : 0;
    return is_slot;
}

bool slot_text_read(struct slice text, char separator, struct slot_set *slots) {
    while (text.size) {
        struct slice last = slice_split(&text, separator), first = slice_split(&last, '-');
        struct slot_range range;
        if (!slot_parse(first, &range.first) ||
            !slot_parse(last.size ? last : first, &range.last) || range.first > range.last)
            return false;
        slot_set_add_range(slots, range);
    }
    return true;
}
