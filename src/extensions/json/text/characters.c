#include "extensions/json/text/characters.h"

/* The size of the sequence at the start of `text`, or 0 if it is cut short, longer than it need be,
 * a surrogate or beyond Unicode. */
static size_t sequence_size(struct slice text) {
    static const uint32_t least[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
    uint8_t lead = (uint8_t)text.data[0];
    if (lead < 0x80) return 1;
    size_t size = lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : 2;
    if (lead < 0xc0 || lead >= 0xf8 || size > text.size) return 0;
    uint32_t code_point = lead & 0x7f >> size;
    for (size_t i = 1; i < size; i++) {
        if ((text.data[i] & 0xc0) != 0x80) return 0;
        code_point = code_point << 6 | (text.data[i] & 0x3f);
    }
    bool is_surrogate = code_point >= 0xd800 && code_point < 0xe000;
    return code_point >= least[size] && code_point <= 0x10ffff && !is_surrogate ? size : 0;
}

bool utf8_is_well_formed(struct slice text) {
    for (size_t size; text.size > 0; text = slice_skip(text, size))
        if (!(size = sequence_size(text))) return false;
    return true;
}

void utf8_append_code_point(struct buffer *out, uint32_t code_point) {
    static const uint8_t leads[] = {0, 0xc0, 0xe0, 0xf0};
    int rest = (code_point >= 0x80) + (code_point >= 0x800) + (code_point >= 0x10000);
    buffer_append_byte(out, (char)(leads[rest] | code_point >> 6 * rest));
    while (rest--) buffer_append_byte(out, (char)(0x80 | (code_point >> 6 * rest & 0x3f)));
}
