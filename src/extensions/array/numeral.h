/* numeral.h: the number that an element's text stands for.
 *
 * Redis holds some decimals as doubles: those that a double prints as, if its two lowest bits are
 * zero. That shows in its files, and in sums, where any other text counts as a long double. Here
 * such a decimal is called a held double, though it is stored as text like any other. */
#pragma once
#include "text/number.h"

bool numeral_value(struct slice text, long double *value); /* Fails if it is not a number. */

bool numeral_is_held_double(struct slice text, double *value);
struct slice numeral_of_held_double(char out[DOUBLE_TEXT_LIMIT], double value);
