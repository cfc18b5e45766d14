#include "extensions/array/numeral.h"

#include <math.h>

enum { EXACT_DIGITS = 19 }; /* A long double holds so many exactly, and ten to that power too. */

/* Whether the text is digits with a point among them, and perhaps a minus sign. If so, gives the
 * long double that strtold would. */
static bool parse_decimal(struct slice text, long double *value) {
    bool is_negative = text.size && *text.data == '-';
    uint64_t digits = 0, scale = 0; /* The scale is 0 until the point. */
    for (size_t i = is_negative; i < text.size; i++) {
        unsigned digit = (unsigned char)text.data[i] - (unsigned)'0';
        if (digit <= 9)
            digits = digits * 10 + digit, scale *= 10;
        else if (text.data[i] == '.' && scale == 0 && i > is_negative && i + 1 < text.size)
            scale = 1;
        else
            return false;
    }
    if (scale == 0) return false;
    if (text.size - is_negative > EXACT_DIGITS + 1) return number_parse_long_double(text, value);
    long double magnitude = (long double)digits / (long double)scale;
    *value = is_negative ? -magnitude : magnitude;
    return true;
}

/* Rounding twice errs only where the long double lies halfway between two doubles. */
static double nearest_double(struct slice text, long double precise) {
    double rounded = (double)precise;
    long double opposite = 2 * precise - rounded;
    if (opposite != rounded && opposite == (double)opposite) number_parse_double(text, &rounded);
    return rounded;
}

static bool is_held_as(struct slice text, double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits % 4 == 0 &&
           slice_equal(text, numeral_of_held_double((char[DOUBLE_TEXT_LIMIT]){0}, value));
}

/* Rules out most text without strtold. */
static bool may_be_number(struct slice text) {
    return text.size && (*text.data <= '9' || ascii_lower(*text.data) == 'i');
}

bool numeral_value(struct slice text, long double *value) {
    if (text.size >= DOUBLE_TEXT_LIMIT || !parse_decimal(text, value))
        return may_be_number(text) && number_parse_long_double(text, value);
    double rounded = nearest_double(text, *value);
    if (rounded != *value && is_held_as(text, rounded)) *value = rounded;
    return true;
}

bool numeral_is_held_double(struct slice text, double *value) {
    long double precise;
    if (text.size >= DOUBLE_TEXT_LIMIT || !parse_decimal(text, &precise)) return false;
    *value = nearest_double(text, precise);
    return is_held_as(text, *value);
}

struct slice numeral_of_held_double(char out[DOUBLE_TEXT_LIMIT], double value) {
    struct slice text = number_format_double(out, value);
    if (!isfinite(value) || memchr(out, '.', text.size) || memchr(out, 'e', text.size)) return text;
    out[text.size++] = '.';
    out[text.size++] = '0';
    return text;
}
