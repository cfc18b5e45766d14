/* numeral.h: doubles to and from the decimals of JSON text.
 * Redis's JSON always prints the fewest digits that read back as the same double. text/decimal.h
 * does not, because Redis's other replies do not. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { NUMERAL_TEXT_LIMIT = 32 };

struct numeral { /* digits * 10^exponent */
    uint64_t digits;
    int64_t exponent;
    bool is_negative;
};

struct numeral numeral_of(double real); /* The shortest, for a finite one. */

/* Gives the nearest double. It fails for the rare numeral that needs strtod to decide. */
bool numeral_to_double(struct numeral numeral, double *real);

/* Writes 100.0, 0.00001 or 1.5e-7, never without a point or an exponent. Returns the size. */
size_t numeral_format(char out[NUMERAL_TEXT_LIMIT], struct numeral numeral);
