#include "formats/resp/resp.h"

#include <stdio.h>

enum {
    LINE_LIMIT = 64 * 1024,
    SMALL_FRAME_WORDS = 10,
    SMALL_FRAME_BULK_SIZE = 16 * 1024,
};

static COLD enum resp_result malformed(struct resp_parser *parser, const char *reason) {
    snprintf(parser->error, sizeof parser->error, "%s", reason);
    return RESP_MALFORMED;
}

static NOT_INLINE enum resp_result parse_inline(struct resp_parser *parser, struct slice *input,
                                                slice_vector *words, struct words *unquoted) {
    struct slice unchecked = slice_skip(*input, parser->checked_size);
    const char *newline = memchr(unchecked.data, '\n', unchecked.size);
    if (!newline) {
        if (input->size > LINE_LIMIT) return malformed(parser, "too big inline request");
        parser->checked_size = input->size;
        return RESP_INCOMPLETE;
    }
    struct slice line = {input->data, (size_t)(newline - input->data)};
    if (!words_split(unquoted, line)) return malformed(parser, "unbalanced quotes in request");
    for (size_t i = 0; i < unquoted->list.count; i++) VECTOR_PUSH(words, unquoted->list.items[i]);
    *input = slice_skip(*input, line.size + 1);
    return RESP_COMPLETE;
}

/* Reads a line such as "$12", leaving INT64_MIN for one that holds no number. Fails if the line has
 * not all arrived. */
static inline bool take_header(struct slice *rest, int64_t *number) {
    const unsigned char *at = (const unsigned char *)rest->data;
    if (LIKELY(rest->size >= 5 && at[1] - (unsigned)'1' < 9)) {
        bool two_digits = at[2] - (unsigned)'0' < 10;
        if (LIKELY(at[2 + two_digits] == '\r')) {
            *number = two_digits ? (at[1] - '0') * 10 + at[2] - '0' : at[1] - '0';
            *rest = slice_skip(*rest, 4U + two_digits);
            return true;
        }
    }
    const char *end = memchr(rest->data, '\r', rest->size);
    size_t size = end ? (size_t)(end - rest->data) : rest->size;
    if (size + 2 > rest->size) return false;
    if (size == 0 || !number_parse_int((struct slice){rest->data + 1, size - 1}, number))
        *number = INT64_MIN;
    *rest = slice_skip(*rest, size + 2);
    return true;
}

static enum resp_result take_count(struct resp_parser *parser, struct slice *rest, int64_t *count) {
    if (!take_header(rest, count))
        return rest->size > LINE_LIMIT ? malformed(parser, "too big mbulk count string")
                                       : RESP_INCOMPLETE;
    if (*count == INT64_MIN || *count > INT32_MAX)
        return malformed(parser, "invalid multibulk length");
    if (parser->small_frames && *count > SMALL_FRAME_WORDS)
        return malformed(parser, "unauthenticated multibulk length");
    return RESP_COMPLETE;
}

/* Consumes nothing unless the whole word is there. */
static inline enum resp_result take_bulk(struct resp_parser *parser, struct slice *rest,
                                         struct slice *word) {
    struct slice body = *rest;
    int64_t size;
    if (UNLIKELY(!take_header(&body, &size)))
        return rest->size > LINE_LIMIT ? malformed(parser, "too big bulk count string")
                                       : RESP_INCOMPLETE;
    if (UNLIKELY(*rest->data != '$')) {
        snprintf(parser->error, sizeof parser->error, "expected '$', got '%c'", *rest->data);
        return RESP_MALFORMED;
    }
    if (UNLIKELY(size < 0 || size > parser->max_bulk_size))
        return malformed(parser, "invalid bulk length");
    if (UNLIKELY(parser->small_frames && size > SMALL_FRAME_BULK_SIZE))
        return malformed(parser, "unauthenticated bulk length");
    if (body.size < (size_t)size + 2) return RESP_INCOMPLETE;
    *word = (struct slice){body.data, (size_t)size};
    *rest = slice_skip(body, word->size + 2);
    return RESP_COMPLETE;
}

/* Goes on checking a frame that was incomplete, without collecting its words. */
static enum resp_result resume_check(struct resp_parser *parser, struct slice input) {
    struct slice rest = slice_skip(input, parser->checked_size), word;
    for (; parser->words_left > 0; parser->words_left--) {
        parser->checked_size = input.size - rest.size;
        enum resp_result result = take_bulk(parser, &rest, &word);
        if (result != RESP_COMPLETE) return result;
    }
    return RESP_COMPLETE;
}

static enum resp_result parse_array(struct resp_parser *parser, struct slice *input,
                                    slice_vector *words) {
    enum resp_result result = parser->checked_size ? resume_check(parser, *input) : RESP_COMPLETE;
    struct slice rest = *input, word;
    int64_t left = 0;
    if (result == RESP_COMPLETE) result = take_count(parser, &rest, &left);
    if (result != RESP_COMPLETE) return result;

    for (size_t first = words->count; left > 0; left--) {
        result = take_bulk(parser, &rest, &word);
        if (UNLIKELY(result != RESP_COMPLETE)) {
            words->count = first;
            parser->checked_size = input->size - rest.size;
            parser->words_left = left;
            return result;
        }
        VECTOR_PUSH(words, word);
    }
    *input = rest;
    return RESP_COMPLETE;
}

enum resp_result resp_parse(struct resp_parser *parser, struct slice *input, slice_vector *words,
                            struct words *unquoted) {
    if (input->size == 0) return RESP_INCOMPLETE;
    enum resp_result result = LIKELY(*input->data == '*')
                                  ? parse_array(parser, input, words)
                                  : parse_inline(parser, input, words, unquoted);
    if (result != RESP_INCOMPLETE) resp_parser_reset(parser);
    return result;
}

static char *put_line_end(char *out) {
    out[0] = '\r';
    out[1] = '\n';
    return out + 2;
}

static inline char *put_header(char *out, char kind, int64_t number) {
    *out++ = kind;
    if ((uint64_t)number < 100) {
        if (number >= 10) *out++ = (char)('0' + number / 10);
        *out++ = (char)('0' + number % 10);
    } else {
        out += number_format_int(out, number).size;
    }
    return put_line_end(out);
}

void resp_write_header(struct buffer *out, char kind, int64_t number) {
    char *end = put_header(buffer_reserve(out, RESP_HEADER_LIMIT), kind, number);
    out->size = (size_t)(end - out->data);
}

void resp_write_bulk(struct buffer *out, struct slice bytes) {
    char *at = buffer_reserve(out, RESP_HEADER_LIMIT + bytes.size + 2);
    at = put_header(at, '$', (int64_t)bytes.size);
    memcpy(at, bytes.data, bytes.size);
    out->size = (size_t)(put_line_end(at + bytes.size) - out->data);
}

void resp_write_command(struct buffer *out, const struct slice *words, size_t count) {
    resp_write_header(out, '*', (int64_t)count);
    for (size_t i = 0; i < count; i++) resp_write_bulk(out, words[i]);
}

static size_t header_size(size_t number) { return UINT_SLICE(number).size + S("$\r\n").size; }

size_t resp_command_size(const struct slice *words, size_t count) {
    size_t size = header_size(count);
    for (size_t i = 0; i < count; i++)
        size += header_size(words[i].size) + words[i].size + S("\r\n").size;
    return size;
}
