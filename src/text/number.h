/* number.h: numbers to and from text, with exactly Redis's strictness and formatting. */
#pragma once
#include <stdint.h>

#include "base/slice.h"

enum {
    INT_TEXT_LIMIT = 21,
    DOUBLE_TEXT_LIMIT = 32,
    LONG_DOUBLE_TEXT_LIMIT = 5 * 1024,
};

/* Accepts only the text that number_format_int gives: no spaces, plus sign or leading zeros. */
bool number_parse_int(struct slice text, int64_t *value);
/* Accepts digits only, leading zeros included. */
bool number_parse_uint(struct slice text, uint64_t *value);
/* Accepts what strtod does, but not NaN, spaces, or values too large or too small to hold. */
bool number_parse_double(struct slice text, double *value);
bool number_parse_long_double(struct slice text, long double *value);

/* Each writes to `out`, which has room for its limit above, and returns what it wrote. */
struct slice number_format_int(char *out, int64_t value);
struct slice number_format_uint(char *out, uint64_t value);
struct slice number_format_double(char *out, double value); /* Reads back as the same double. */
struct slice number_format_long_double(char *out, long double value); /* Up to 17 decimals. */

/* A number's text, valid until the end of the enclosing block. */
#define INT_SLICE(value) number_format_int((char[INT_TEXT_LIMIT]){0}, value)
#define UINT_SLICE(value) number_format_uint((char[INT_TEXT_LIMIT]){0}, value)
#define DOUBLE_SLICE(value) number_format_double((char[DOUBLE_TEXT_LIMIT]){0}, value)
