#include "text/number.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "memory/memory.h"
#include "text/decimal.h"

bool number_parse_uint(struct slice text, uint64_t *value) {
    uint64_t sum = 0;
    for (size_t i = 0; i < text.size; i++) {
        unsigned digit = (unsigned char)text.data[i] - (unsigned)'0';
        if (digit > 9 || __builtin_mul_overflow(sum, 10, &sum) ||
            __builtin_add_overflow(sum, digit, &sum))
            return false;
    }
    *value = sum;
    return text.size > 0;
}

bool number_parse_int(struct slice text, int64_t *value) {
    bool negative = text.size > 0 && text.data[0] == '-';
    struct slice digits = slice_skip(text, negative);
    uint64_t magnitude;
    if (text.size > 1 && digits.data[0] == '0') return false;
    if (!number_parse_uint(digits, &magnitude)) return false;
    if (magnitude > (uint64_t)INT64_MAX + negative) return false;
    *value = (int64_t)(negative ? -magnitude : magnitude);
    return true;
}

/* Reads plain decimals of up to 15 digits, for which one division rounds correctly. */
static bool parse_short_decimal(struct slice text, double *value) {
    static const double powers_of_ten[] = {1e0, 1e1, 1e2,  1e3,  1e4,  1e5,  1e6, 1e7,
                                           1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14};
    bool negative = text.data[0] == '-';
    text = slice_skip(text, negative);
    if (text.size == 0 || text.size > 15) return false;
    int64_t digits = 0;
    size_t decimals = 0;
    for (size_t i = 0; i < text.size; i++) {
        char c = text.data[i];
        if (c >= '0' && c <= '9')
            digits = digits * 10 + (c - '0');
        else if (c == '.' && decimals == 0 && i + 1 < text.size)
            decimals = text.size - i - 1;
        else
            return false;
    }
    double magnitude = (double)digits / powers_of_ten[decimals];
    *value = negative ? -magnitude : magnitude;
    return true;
}

static bool starts_like_number(struct slice text) {
    return text.size > 0 && !isspace((unsigned char)text.data[0]);
}

/* Whether the strtod or strtold call just made gave no NaN, overflow or underflow to zero. */
static bool is_faithful(long double value) {
    return !isnan(value) && !(errno == ERANGE && (isinf(value) || value == 0));
}

bool number_parse_double(struct slice text, double *value) {
    if (!starts_like_number(text)) return false;
    if (parse_short_decimal(text, value)) return true;
    char *copy = memory_copy_text(text), *end;
    errno = 0;
    *value = strtod(copy, &end);
    bool valid = end == copy + text.size && is_faithful(*value);
    memory_free(copy);
    return valid;
}

bool number_parse_long_double(struct slice text, long double *value) {
    if (!starts_like_number(text) || text.size >= LONG_DOUBLE_TEXT_LIMIT) return false;
    char *copy = memory_copy_text(text), *end;
    errno = 0;
    *value = strtold(copy, &end);
    bool valid = end == copy + text.size && is_faithful(*value);
    memory_free(copy);
    return valid;
}

struct slice number_format_uint(char *out, uint64_t value) {
    size_t size = 1;
    for (uint64_t limit = 10; value >= limit && size < 20; limit *= 10) size++;
    char *at = out + size;
    for (; value >= 100; value /= 100) {
        unsigned pair = (unsigned)(value % 100);
        *--at = (char)('0' + pair % 10);
        *--at = (char)('0' + pair / 10);
    }
    *--at = (char)('0' + value % 10);
    if (value >= 10) *--at = (char)('0' + value / 10);
    return (struct slice){out, size};
}

struct slice number_format_int(char *out, int64_t value) {
    if (value >= 0) return number_format_uint(out, (uint64_t)value);
    *out = '-';
    return (struct slice){out, 1 + number_format_uint(out + 1, -(uint64_t)value).size};
}

static char *put(char *out, const char *bytes, int count) {
    return (char *)memcpy(out, bytes, (size_t)count) + count;
}

static char *put_zeros(char *out, int count) {
    return (char *)memset(out, '0', (size_t)count) + count;
}

/* Chooses between 1200, 12.5, 0.0125 and 1.25e+30 where Redis does. */
static char *format_decimal(char *out, const struct decimal *decimal) {
    const char *digits = decimal->digits;
    int count = decimal->count, exponent = decimal->exponent, whole = count + exponent;
    int magnitude = abs(whole - 1);
    if (exponent >= 0 && magnitude < count + 7) return put_zeros(put(out, digits, count), exponent);
    if (exponent < 0 && (exponent > -7 || magnitude < 4)) {
        if (whole <= 0) return put(put_zeros(put(out, "0.", 2), -whole), digits, count);
        return put(put(put(out, digits, whole), ".", 1), digits + whole, count - whole);
    }
    *out++ = digits[0];
    if (count > 1) out = put(put(out, ".", 1), digits + 1, count - 1);
    out = put(out, whole > 0 ? "e+" : "e-", 2);
    return out + number_format_uint(out, (uint64_t)magnitude).size;
}

struct slice number_format_double(char *out, double value) {
    if (fabs(value) <= 0x1p62 && value == (double)(int64_t)value && (value || !signbit(value)))
        return number_format_int(out, (int64_t)value);
    char *end = out;
    if (signbit(value) && !isnan(value)) *end++ = '-';
    if (value == 0) {
        *end++ = '0';
    } else if (!isfinite(value)) {
        end = put(end, isnan(value) ? "nan" : "inf", 3);
    } else {
        struct decimal decimal = decimal_of(fabs(value));
        end = format_decimal(end, &decimal);
    }
    return (struct slice){out, (size_t)(end - out)};
}

struct slice number_format_long_double(char *out, long double value) {
    size_t size = (size_t)snprintf(out, LONG_DOUBLE_TEXT_LIMIT, "%.17Lf", value);
    if (!isfinite(value)) return (struct slice){out, size};
    while (out[size - 1] == '0') size--;
    struct slice text = {out, size - (out[size - 1] == '.')};
    return slice_equal(text, S("-0")) ? slice_skip(text, 1) : text;
}
