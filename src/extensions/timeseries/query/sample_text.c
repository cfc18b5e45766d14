#include "extensions/timeseries/query/sample_text.h"

#include "base/little_endian.h"
#include "extensions/timeseries/value/scale.h"
#include "text/decimal.h"

/* Parsing */

#define IN_EACH_BYTE(byte) (UINT64_C(0x0101010101010101) * (byte))

/* Joins eight digits in pairs, then fours, and then all. The first is in the lowest byte. */
static bool parse_eight_digits(uint64_t bytes, uint64_t *number) {
    uint64_t digits = bytes ^ IN_EACH_BYTE('0');
    uint64_t pairs = (digits * 10 + (digits >> 8)) & 0x00ff00ff00ff00ff;
    uint64_t fours = (pairs * 100 + (pairs >> 16)) & 0x0000ffff0000ffff;
    *number = (uint32_t)(fours * 10000 + (fours >> 32));
    return !((digits | (digits + IN_EACH_BYTE(6))) & IN_EACH_BYTE(0xf0));
}

/* A time of today has 13 digits, which are slow to read one by one. */
bool sample_parse_time(struct slice text, int64_t *time) {
    if (text.size <= 8 || text.size >= 16 || text.data[0] < '1')
        return number_parse_int(text, time);
    size_t leading_bits = 8 * (text.size - 8);
    uint64_t leading = little_endian_load(text.data, 8) << (64 - leading_bits), high, low;
    if (!parse_eight_digits(leading | IN_EACH_BYTE('0') >> leading_bits, &high) ||
        !parse_eight_digits(little_endian_load(text.data + text.size - 8, 8), &low))
        return false;
    *time = (int64_t)(high * 100000000 + low);
    return true;
}

enum { EXACT_DIGITS = 15 }; /* A double holds so many, and then one division rounds correctly. */

static size_t take_digits(struct slice *text, uint64_t *number) {
    size_t count = 0;
    for (unsigned digit; count < text->size && (digit = text->data[count] - (unsigned)'0') <= 9;) {
        *number = *number * 10 + digit;
        count++;
    }
    *text = slice_skip(*text, count);
    return count;
}

static bool take_sign(struct slice *text, char sign) {
    bool is_there = text->size && text->data[0] == sign;
    *text = slice_skip(*text, is_there);
    return is_there;
}

static COLD bool parse_nan(struct slice text, double *value) {
    if (!take_sign(&text, '-')) take_sign(&text, '+');
    *value = NAN;
    return slice_is(text, "nan");
}

bool sample_parse_value(struct slice text, double *value) {
    struct slice rest = text;
    bool is_negative = take_sign(&rest, '-');
    const char *start = rest.data;
    uint64_t digits = 0;
    size_t wholes = take_digits(&rest, &digits), places = 0;
    if (wholes == 0) return parse_nan(text, value);
    if (wholes > 1 && *start == '0') return false;
    if (take_sign(&rest, '.') && (places = take_digits(&rest, &digits)) == 0) return false;
    if (rest.size || wholes + places > EXACT_DIGITS)
        return (!rest.size || ascii_lower(rest.data[0]) == 'e') && number_parse_double(text, value);
    double magnitude = (double)(int64_t)digits / scale_factors[places];
    *value = is_negative ? -magnitude : magnitude;
    return true;
}

struct time_span args_time_span(struct args *args) {
    struct time_span span = ALL_TIME;
    if (!args_take(args, "-"))
        span.from = args_int_in(args, 0, INT64_MAX, TSDB_ERROR("wrong fromTimestamp"));
    if (!args_take(args, "+"))
        span.to = args_int_in(args, 0, INT64_MAX, TSDB_ERROR("wrong toTimestamp"));
    return span;
}

/* Formatting */

#define FIRST_WITH_EXPONENT 1e16

/* Most values have few digits, and finding those is several times quicker than the general way. */
static struct decimal digits_of(double magnitude) {
    struct scaled scaled;
    if (magnitude >= FIRST_WITH_EXPONENT || !scale_as_decimal(magnitude, &scaled))
        return decimal_of(magnitude);
    struct decimal decimal = {.exponent = -(int)scaled.scale};
    decimal.count = (int)number_format_uint(decimal.digits, (uint64_t)scaled.number).size;
    return decimal;
}

static char *put_with_point(char *out, const struct decimal *decimal, int wholes) {
    for (int i = 0; i < decimal->count; i++) {
        if (i == wholes) *out++ = '.';
        *out++ = decimal->digits[i];
    }
    return out;
}

static char *put_magnitude(char *out, double magnitude) {
    if (magnitude < FIRST_WITH_EXPONENT && magnitude == (double)(int64_t)magnitude)
        return out + number_format_uint(out, (uint64_t)magnitude).size;
    struct decimal decimal = digits_of(magnitude);
    int wholes = decimal.count + decimal.exponent;
    if (magnitude > 1 && magnitude < FIRST_WITH_EXPONENT)
        return put_with_point(out, &decimal, wholes);
    while (decimal.digits[decimal.count - 1] == '0') decimal.count--;
    out = put_with_point(out, &decimal, 1);
    *out++ = 'E';
    return out + number_format_int(out, wholes - 1).size;
}

struct slice sample_format_value(char *out, double value) {
    if (isnan(value)) return S("NaN");
    if (isinf(value)) return value < 0 ? S("-Infinity") : S("Infinity");
    char *end = out;
    if (signbit(value)) *end++ = '-';
    return (struct slice){out, (size_t)(put_magnitude(end, fabs(value)) - out)};
}

/* Replying */

static enum status reply_line(struct reply *reply, char kind, struct slice text) {
    char *line = buffer_reserve(&reply->bytes, text.size + 3);
    line[0] = kind;
    memcpy(line + 1, text.data, text.size);
    line[text.size + 1] = '\r';
    line[text.size + 2] = '\n';
    reply->bytes.size += text.size + 3;
    return STATUS_OK;
}

enum status reply_time_text(struct reply *reply, struct slice text) {
    return reply_line(reply, ':', text);
}

static enum status reply_value(struct reply *reply, double value) {
    char text[DOUBLE_TEXT_LIMIT];
    return reply->resp3 ? reply_double(reply, value)
                        : reply_line(reply, '+', sample_format_value(text, value));
}

enum status reply_sample_row(struct reply *reply, const struct sample *row, size_t width) {
    reply_array(reply, 1 + width);
    reply_int(reply, row->time);
    for (size_t i = 0; i < width; i++) reply_value(reply, row[i].value);
    return STATUS_OK;
}

/* A growing reply checks the client's output limits only at a bulk string, and rows have none. */
static bool may_go_on(struct reply *reply, size_t extra) {
    reply->is_cut |= reply->try_grow && !reply->try_grow(reply, extra);
    return !reply->is_cut;
}

enum status reply_sample_rows(struct reply *reply, const struct sample *rows, size_t count,
                              size_t width) {
    enum { ROWS_PER_CHECK = 2048 };
    reply_array(reply, count);
    for (size_t i = 0; i < count; i++) {
        bool is_due = i % ROWS_PER_CHECK == ROWS_PER_CHECK - 1;
        if (is_due && !may_go_on(reply, ROWS_PER_CHECK * (1 + width) * DOUBLE_TEXT_LIMIT)) break;
        reply_sample_row(reply, rows + i * width, width);
    }
    return STATUS_OK;
}
