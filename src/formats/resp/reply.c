#include "formats/resp/reply.h"

#include "formats/resp/resp.h"
#include "text/number.h"

enum {
    LARGE_REPLY = 1024 * 1024,
    SMALLEST_SPLICE = 16 * 1024,
    SMALLEST_PART = 4, /* Share only 1/4 of a blob or more: a later write copies all of it. */
};

static enum status append(struct reply *reply, struct slice bytes) {
    buffer_append(&reply->bytes, bytes);
    return STATUS_OK;
}

static enum status line(struct reply *reply, char kind, struct slice text) {
    buffer_append_byte(&reply->bytes, kind);
    append(reply, text);
    return append(reply, S("\r\n"));
}

static enum status header(struct reply *reply, char kind, size_t count) {
    resp_write_header(&reply->bytes, kind, (int64_t)count);
    return STATUS_OK;
}

enum status reply_ok(struct reply *reply) { return append(reply, S("+OK\r\n")); }

enum status reply_simple(struct reply *reply, const char *text) {
    return line(reply, '+', slice_of(text));
}

enum status reply_int(struct reply *reply, int64_t value) {
    resp_write_header(&reply->bytes, ':', value);
    return STATUS_OK;
}

enum status reply_count(struct reply *reply, size_t count) { return header(reply, ':', count); }

/* Many workers may be building replies at once, so even a middling one's growth is made known. */
static bool may_add(struct reply *reply, size_t extra) {
    const struct buffer *bytes = &reply->bytes;
    bool is_notable = bytes->size + extra > LARGE_REPLY || bytes->capacity - bytes->size <= extra;
    return !is_notable || !reply->try_grow || reply->try_grow(reply, extra);
}

enum status reply_string(struct reply *reply, struct slice bytes) {
    enum { MIDDLING_REPLY = 64 * 1024 };
    if (UNLIKELY(reply->bytes.size + bytes.size > MIDDLING_REPLY) &&
        !may_add(reply, RESP_HEADER_LIMIT + bytes.size + 2))
        reply->is_cut = true;
    else
        resp_write_bulk(&reply->bytes, bytes);
    return STATUS_OK;
}

enum status reply_string_in(struct reply *reply, struct blob *blob, struct slice bytes) {
    if (LIKELY(bytes.size < SMALLEST_SPLICE) || !blob || !reply->may_splice ||
        bytes.size < blob_size(blob) / SMALLEST_PART)
        return reply_string(reply, bytes);
    header(reply, '$', bytes.size);
    splices_add(&reply->splices, reply->bytes.size, blob, bytes);
    return append(reply, S("\r\n"));
}

enum status reply_text(struct reply *reply, const char *text) {
    return reply_string(reply, slice_of(text));
}

enum status reply_int_string(struct reply *reply, int64_t value) {
    return reply_string(reply, INT_SLICE(value));
}

enum status reply_double(struct reply *reply, double value) {
    return reply_decimal(reply, DOUBLE_SLICE(value));
}

enum status reply_decimal(struct reply *reply, struct slice text) {
    return reply->resp3 ? line(reply, ',', text) : reply_string(reply, text);
}

enum status reply_bool(struct reply *reply, bool value) {
    return reply->resp3 ? line(reply, '#', value ? S("t") : S("f")) : reply_int(reply, value);
}

enum status reply_verbatim(struct reply *reply, const char format[3], struct slice text) {
    if (!reply->resp3) return reply_string(reply, text);
    header(reply, '=', text.size + 4);
    append(reply, (struct slice){format, 3});
    return line(reply, ':', text);
}

enum status reply_report(struct reply *reply, struct buffer *text) {
    reply_verbatim(reply, "txt", buffer_slice(text));
    buffer_free(text);
    return STATUS_OK;
}

enum status reply_null(struct reply *reply) {
    return append(reply, reply->resp3 ? S("_\r\n") : S("$-1\r\n"));
}

enum status reply_null_array(struct reply *reply) {
    return append(reply, reply->resp3 ? S("_\r\n") : S("*-1\r\n"));
}

enum status reply_string_or_null(struct reply *reply, struct slice bytes) {
    return bytes.data ? reply_string(reply, bytes) : reply_null(reply);
}

static bool is_line_break(char c) { return c == '\r' || c == '\n'; }

enum status reply_error(struct reply *reply, const char *format, ...) {
    struct buffer *bytes = &reply->bytes;
    size_t start = bytes->size;
    buffer_append_byte(bytes, '-');
    va_list values;
    va_start(values, format);
    buffer_vprintf(bytes, format, values);
    va_end(values);
    while (is_line_break(bytes->data[bytes->size - 1])) bytes->size--;
    for (size_t i = start; i < bytes->size; i++)
        if (is_line_break(bytes->data[i])) bytes->data[i] = ' ';
    append(reply, S("\r\n"));
    return STATUS_FAILED;
}

enum status reply_array(struct reply *reply, size_t count) { return header(reply, '*', count); }

enum status reply_map(struct reply *reply, size_t pairs) {
    return reply->resp3 ? header(reply, '%', pairs) : reply_array(reply, pairs * 2);
}

enum status reply_set(struct reply *reply, size_t count) {
    return header(reply, reply->resp3 ? '~' : '*', count);
}

enum status reply_push(struct reply *reply, size_t count) {
    return header(reply, reply->resp3 ? '>' : '*', count);
}

enum status reply_pairs(struct reply *reply, size_t pairs) {
    return reply_array(reply, reply->resp3 ? pairs : pairs * 2);
}

void reply_pair(struct reply *reply) {
    if (reply->resp3) append(reply, S("*2\r\n"));
}

void reply_insert(struct reply *reply, size_t mark, struct slice encoded) {
    buffer_insert(&reply->bytes, mark, encoded);
    splices_insert(&reply->splices, mark, encoded.size);
}

void reply_rewind(struct reply *reply, size_t mark) {
    reply->bytes.size = mark;
    splices_cut(&reply->splices, mark);
}

/* Writes a header at the end as usual, then moves it to the mark. */
static enum status header_at(struct reply *reply, size_t mark,
                             enum status (*write)(struct reply *, size_t), size_t count) {
    size_t end = reply_mark(reply);
    write(reply, count);
    char text[RESP_HEADER_LIMIT];
    size_t size = reply_mark(reply) - end;
    memcpy(text, reply->bytes.data + end, size);
    reply_rewind(reply, end);
    reply_insert(reply, mark, (struct slice){text, size});
    return STATUS_OK;
}

enum status reply_array_at(struct reply *reply, size_t mark, size_t count) {
    return header_at(reply, mark, reply_array, count);
}

enum status reply_map_at(struct reply *reply, size_t mark, size_t pairs) {
    return header_at(reply, mark, reply_map, pairs);
}

enum status reply_set_at(struct reply *reply, size_t mark, size_t count) {
    return header_at(reply, mark, reply_set, count);
}

void reply_int_field(struct reply *reply, const char *name, int64_t value) {
    reply_text(reply, name);
    reply_int(reply, value);
}

void reply_text_field(struct reply *reply, const char *name, const char *text) {
    reply_text(reply, name);
    reply_text(reply, text);
}
