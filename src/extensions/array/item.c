#include "extensions/array/item.h"

#include <stdlib.h>

#include "base/macros.h"

#define DIGITS_LIMIT (UINT64_C(1) << (63 - ITEM_PLACES_BITS)) /* Any 17 digits are below it. */

static bool is_digit(char c) { return c >= '0' && c <= '9'; }

/* Appends the digits at the start of the text to a number, and says how many it took. It stops
 * before the number could reach the limit. */
static size_t take_digits(struct slice *text, uint64_t *number) {
    size_t count = 0;
    for (; count < text->size && is_digit(text->data[count]) && *number < DIGITS_LIMIT / 10;
         count++)
        *number = *number * 10 + (uint64_t)(text->data[count] - '0');
    *text = slice_skip(*text, count);
    return count;
}

struct item item_of(struct slice text) {
    REQUIRE(text.size <= ITEM_MAX_SIZE);
    struct item string = {ITEM_STRING, (uint32_t)text.size, .data = text.data};
    bool is_negative = text.size && *text.data == '-';
    struct slice rest = slice_skip(text, is_negative);
    uint64_t digits = 0;
    size_t whole = take_digits(&rest, &digits);
    if (whole == 0 || (whole > 1 && text.data[is_negative] == '0')) return string;

    size_t places = 0;
    if (rest.size && *rest.data == '.') {
        rest = slice_skip(rest, 1);
        places = take_digits(&rest, &digits);
        if (places == 0 || places > ITEM_MAX_PLACES) return string;
    }
    if (rest.size) { /* It may be an integer with more digits than a decimal has room for. */
        struct item integer = {ITEM_INTEGER};
        return is_digit(*rest.data) && number_parse_int(text, &integer.code) ? integer : string;
    }
    if (is_negative && digits == 0) return string;
    int64_t value = is_negative ? -(int64_t)digits : (int64_t)digits;
    if (places == 0) return (struct item){ITEM_INTEGER, .code = value};
    return (struct item){ITEM_DECIMAL, .code = value * (1 << ITEM_PLACES_BITS) + (int64_t)places};
}

/* It writes backwards, from the end of the room. */
struct slice item_format_decimal(char out[ITEM_TEXT_LIMIT], int64_t code) {
    struct item decimal = {ITEM_DECIMAL, .code = code};
    char *end = out + ITEM_TEXT_LIMIT, *at = end, *point = end - item_places(decimal) - 1;
    for (uint64_t digits = (uint64_t)llabs(item_digits(decimal)); digits || at >= point;
         digits /= 10) {
        if (at - 1 == point) *--at = '.';
        *--at = (char)('0' + digits % 10);
    }
    if (code < 0) *--at = '-';
    return (struct slice){at, (size_t)(end - at)};
}
