#include "extensions/array/numeral.h"

#include <math.h>

const double numeral_powers_of_ten[NUMERAL_MAX_PLACES + 1] = {
    1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,  1e10, 1e11,
    1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};

struct slice numeral_of_held_double(char out[DOUBLE_TEXT_LIMIT], double value) {
    struct slice text = number_format_double(out, value);
    if (!isfinite(value) || memchr(out, '.', text.size) || memchr(out, 'e', text.size)) return text;
    out[text.size++] = '.';
    out[text.size++] = '0';
    return text;
}

static bool is_held_as(struct slice text, double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    char printed[DOUBLE_TEXT_LIMIT];
    return bits % 4 == 0 && slice_equal(text, numeral_of_held_double(printed, value));
}

/* Rounding twice errs only where a long double is halfway between doubles. */
bool numeral_is_held(struct numeral numeral, struct slice text) {
    long double precise = numeral_precise_value(numeral);
    double rounded = (double)precise;
    long double opposite = 2 * precise - rounded;
    if (opposite != rounded && opposite == (double)opposite) number_parse_double(text, &rounded);
    return is_held_as(text, rounded);
}

/* The only ones are -0.0 and huge whole numbers. */
bool numeral_is_held_text(struct slice text, double *value) {
    return text.size > 2 && text.size < DOUBLE_TEXT_LIMIT &&
           slice_equal(slice_skip(text, text.size - 2), S(".0")) &&
           number_parse_double(text, value) && is_held_as(text, *value);
}
