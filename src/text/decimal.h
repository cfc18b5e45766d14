/* decimal.h: the decimal digits of a double, by Loitsch's Grisu2 algorithm.
 * The digits always read back as the same double, and are nearly always the fewest that do.
 * printf or Ryu would differ from Redis's replies in the cases where they are not. */
#pragma once

struct decimal { /* digits * 10^exponent */
    char digits[20];
    int count, exponent;
};

struct decimal decimal_of(double value); /* The value is finite and above zero. */
