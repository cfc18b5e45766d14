#include "extensions/array/numeral.h"

#include <math.h>
#include <stdlib.h>

#include "base/macros.h"

#define EXACT_LIMIT (INT64_C(1) << 53) /* A double holds every integer up to this. */

static const double POWERS_OF_TEN[ITEM_MAX_PLACES + 1] = {
    1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,  1e10, 1e11,
    1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};

/* A decimal's digits and its power of ten are both exact, so one division rounds as strtold does.
 */
static long double precise_value(struct item decimal) {
    return (long double)item_digits(decimal) / POWERS_OF_TEN[item_places(decimal)];
}

static bool has_short_digits(struct item decimal) {
    return llabs(item_digits(decimal)) <= EXACT_LIMIT;
}

static double short_value(struct item decimal) {
    return (double)item_digits(decimal) / POWERS_OF_TEN[item_places(decimal)];
}

/* As strtod gives it. Rounding twice errs only where a long double is halfway between doubles. */
static double rounded_value(struct item decimal) {
    if (has_short_digits(decimal)) return short_value(decimal);
    long double precise = precise_value(decimal);
    double rounded = (double)precise;
    long double opposite = 2 * precise - rounded;
    if (opposite != rounded && opposite == (double)opposite)
        number_parse_double(item_text(decimal, (char[ITEM_TEXT_LIMIT]){0}), &rounded);
    return rounded;
}

static uint64_t bits_of(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

/* Finds the likes of 20.5 cheaply. Each factor has at most half of a double's bits, so the product
 * is not rounded. */
static bool is_exactly(struct item decimal, double value) {
    enum { HALF_BITS = 27, MOST_PLACES = 11 };
    return bits_of(value) % (1 << HALF_BITS) == 0 && item_places(decimal) <= MOST_PLACES &&
           value * POWERS_OF_TEN[item_places(decimal)] == (double)item_digits(decimal);
}

/* Rules out most strings without strtold. */
static bool may_be_number(struct slice text) {
    return text.size && (*text.data <= '9' || ascii_lower(*text.data) == 'i');
}

/* The held doubles that are not decimal items are -0.0 and huge whole numbers. */
static bool may_be_held(struct slice text) {
    return text.size > 2 && text.size < DOUBLE_TEXT_LIMIT &&
           slice_equal(slice_skip(text, text.size - 2), S(".0"));
}

bool numeral_is_held_double(struct item item, double *value) {
    if (item.kind == ITEM_DECIMAL)
        *value = rounded_value(item);
    else if (item.kind == ITEM_INTEGER || !may_be_held(item_string(item)) ||
             !number_parse_double(item_string(item), value))
        return false;
    char text[ITEM_TEXT_LIMIT], printed[DOUBLE_TEXT_LIMIT];
    return bits_of(*value) % 4 == 0 &&
           slice_equal(item_text(item, text), numeral_of_held_double(printed, *value));
}

static NOT_INLINE long double value_of_text(struct item item) {
    double held;
    if (numeral_is_held_double(item, &held)) return held;
    if (item.kind == ITEM_DECIMAL) return precise_value(item);
    long double value;
    struct slice text = item_string(item);
    return may_be_number(text) && number_parse_long_double(text, &value) ? value : NAN;
}

long double numeral_value(struct item item) {
    if (item.kind == ITEM_INTEGER) return item.code;
    if (item.kind == ITEM_DECIMAL && has_short_digits(item)) {
        double rounded = short_value(item);
        if (is_exactly(item, rounded)) return rounded;
        if (bits_of(rounded) % 4) return precise_value(item);
    }
    return value_of_text(item);
}

struct slice numeral_of_held_double(char out[DOUBLE_TEXT_LIMIT], double value) {
    struct slice text = number_format_double(out, value);
    if (!isfinite(value) || memchr(out, '.', text.size) || memchr(out, 'e', text.size)) return text;
    out[text.size++] = '.';
    out[text.size++] = '0';
    return text;
}
