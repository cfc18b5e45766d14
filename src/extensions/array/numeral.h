/* numeral.h: the number that an item stands for.
 *
 * Redis holds some text as a double: that which a double prints as, if it has a point and no
 * exponent, and the double's two lowest bits are zero. This shows in its files, and in sums, where
 * any other text counts as a long double. Here such an item is called a held double. */
#pragma once
#include "extensions/array/item.h"

long double numeral_value(struct item item); /* NaN if it is not a number. */

bool numeral_is_held_double(struct item item, double *value);
struct slice numeral_of_held_double(char out[DOUBLE_TEXT_LIMIT], double value);
