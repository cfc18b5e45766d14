/* numeral.h: the value of a decimal such as -12.50, as Redis reckons it.
 *
 * Redis holds some text as a double: that which a double prints as, if it has a point and no
 * exponent, and the double's two lowest bits are zero. This shows in its files, and in sums, where
 * any other text counts as a long double. Here such text is called a held double. */
#pragma once
#include "text/number.h"

enum { NUMERAL_MAX_PLACES = 22 }; /* No higher power of ten is exact in a double. */

struct numeral { /* digits / 10^places */
    int64_t digits;
    size_t places;
};

extern const double numeral_powers_of_ten[NUMERAL_MAX_PLACES + 1];

/* Both operands are exact, so one division rounds as strtold does. */
static inline long double numeral_precise_value(struct numeral numeral) {
    return (long double)numeral.digits / numeral_powers_of_ten[numeral.places];
}

/* For a held double. Long digits may put the quotient off by one in its last place, and the two
 * zero bits show which way. */
static inline double numeral_held_value(struct numeral numeral) {
    union {
        double value;
        uint64_t bits;
    } quotient = {(double)numeral.digits / numeral_powers_of_ten[numeral.places]};
    quotient.bits = (quotient.bits + 1) / 4 * 4;
    return quotient.value;
}

bool numeral_is_held(struct numeral numeral, struct slice text); /* The text is its own. */
bool numeral_is_held_text(struct slice text, double *value);     /* For text that has no numeral. */
struct slice numeral_of_held_double(char out[DOUBLE_TEXT_LIMIT], double value);
