#include "extensions/array/item.h"

#include <math.h>
#include <stdlib.h>

#include "base/macros.h"

#define DIGITS_LIMIT (UINT64_C(1) << (63 - ITEM_DIGITS_SHIFT)) /* Any 17 digits are below it. */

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
        if (places == 0 || places > NUMERAL_MAX_PLACES) return string;
    }
    if (rest.size) { /* It may be an integer with more digits than a decimal has room for. */
        struct item integer = {ITEM_INTEGER};
        return is_digit(*rest.data) && number_parse_int(text, &integer.code) ? integer : string;
    }
    if (is_negative && digits == 0) return string;
    int64_t value = is_negative ? -(int64_t)digits : (int64_t)digits;
    if (places == 0) return (struct item){ITEM_INTEGER, .code = value};
    int64_t code = value * (1 << ITEM_DIGITS_SHIFT) + (int64_t)places;
    if (numeral_is_held(item_numeral(code), text)) code |= ITEM_HELD;
    return (struct item){ITEM_DECIMAL, .code = code};
}

/* It writes backwards, from the end of the room. */
struct slice item_format_decimal(char out[ITEM_TEXT_LIMIT], int64_t code) {
    struct numeral numeral = item_numeral(code);
    char *end = out + ITEM_TEXT_LIMIT, *at = end, *point = end - numeral.places - 1;
    for (uint64_t digits = (uint64_t)llabs(numeral.digits); digits || at >= point; digits /= 10) {
        if (at - 1 == point) *--at = '.';
        *--at = (char)('0' + digits % 10);
    }
    if (code < 0) *--at = '-';
    return (struct slice){at, (size_t)(end - at)};
}

/* Rules out most strings without strtold. */
static bool may_be_number(struct slice text) {
    return text.size && (*text.data <= '9' || ascii_lower(*text.data) == 'i');
}

long double item_parse_number(struct slice string) {
    double held;
    if (!may_be_number(string)) return NAN;
    if (numeral_is_held_text(string, &held)) return held;
    long double value;
    return number_parse_long_double(string, &value) ? value : NAN;
}

bool item_is_held_double(struct item item, double *value) {
    if (item.kind == ITEM_STRING) return numeral_is_held_text(item_string(item), value);
    if (item.kind == ITEM_INTEGER || !(item.code & ITEM_HELD)) return false;
    *value = numeral_held_value(item_numeral(item.code));
    return true;
}
