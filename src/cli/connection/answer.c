#include "cli/connection/answer.h"

#include "text/number.h"

enum { DEPTH_LIMIT = 10000, PROSE_TAG_SIZE = sizeof "txt:" - 1 };

static const struct answer missing = {ANSWER_NULL, {"", 0}};

static struct answer *create(enum answer_kind kind, struct slice text) {
    struct answer *answer = memory_alloc(sizeof *answer + text.size + 1);
    char *copy = memcpy(answer + 1, text.data, text.size);
    *answer = (struct answer){kind, {copy, text.size}};
    return answer;
}

void answer_free(struct answer *answer) {
    if (!answer) return;
    for (size_t i = 0; i < answer->parts.count; i++) answer_free(answer->parts.items[i]);
    VECTOR_FREE(&answer->parts);
    memory_free(answer);
}

static struct answer *reject(struct channel *channel) {
    channel_fail(channel, "the server's reply is not valid RESP");
    return NULL;
}

static struct answer *read_at_depth(struct channel *channel, unsigned depth);

static struct answer *read_bulk(struct channel *channel, enum answer_kind kind, size_t size) {
    size_t tag_size = kind == ANSWER_PROSE ? PROSE_TAG_SIZE : 0;
    struct slice bytes;
    if (!channel_read(channel, size + 2, &bytes)) return NULL;
    if (size < tag_size || !slice_equal(slice_skip(bytes, size), S("\r\n"))) return reject(channel);
    return create(kind, slice_skip(slice_head(bytes, size), tag_size));
}

static struct answer *read_parts(struct channel *channel, enum answer_kind kind, size_t count,
                                 unsigned depth) {
    struct answer *whole = create(kind, S(""));
    while (whole->parts.count < count) {
        struct answer *part = read_at_depth(channel, depth + 1);
        if (!part) return answer_free(whole), NULL;
        VECTOR_PUSH(&whole->parts, part);
    }
    return whole;
}

/* Attributes annotate the reply that follows them, and are not shown. */
static struct answer *skip_attributes(struct channel *channel, size_t pairs, unsigned depth) {
    struct answer *attributes = read_parts(channel, ANSWER_MAP, 2 * pairs, depth);
    if (!attributes) return NULL;
    answer_free(attributes);
    return read_at_depth(channel, depth + 1);
}

static struct answer *read_sized(struct channel *channel, char type, struct slice header,
                                 unsigned depth) {
    int64_t size;
    if (!number_parse_int(header, &size) || size < -1) return reject(channel);
    if (size == -1) return create(ANSWER_NULL, S(""));
    switch (type) {
    case '$': return read_bulk(channel, ANSWER_STRING, (size_t)size);
    case '=': return read_bulk(channel, ANSWER_PROSE, (size_t)size);
    case '!': return read_bulk(channel, ANSWER_ERROR, (size_t)size);
    case '*': return read_parts(channel, ANSWER_ARRAY, (size_t)size, depth);
    case '~': return read_parts(channel, ANSWER_SET, (size_t)size, depth);
    case '>': return read_parts(channel, ANSWER_PUSH, (size_t)size, depth);
    case '%': return read_parts(channel, ANSWER_MAP, 2 * (size_t)size, depth);
    case '|': return skip_attributes(channel, (size_t)size, depth);
    default: return reject(channel);
    }
}

static struct answer *read_at_depth(struct channel *channel, unsigned depth) {
    struct slice line;
    if (!channel_read_line(channel, &line)) return NULL;
    if (!line.size || depth > DEPTH_LIMIT) return reject(channel);
    struct slice rest = slice_skip(line, 1);
    switch (*line.data) {
    case '_': return create(ANSWER_NULL, S(""));
    case '+': return create(ANSWER_STATUS, rest);
    case '-': return create(ANSWER_ERROR, rest);
    case ':': return create(ANSWER_INTEGER, rest);
    case '(': return create(ANSWER_BIG_NUMBER, rest);
    case ',': return create(ANSWER_DOUBLE, rest);
    case '#': return create(ANSWER_BOOLEAN, slice_is(rest, "t") ? S("true") : S("false"));
    default: return read_sized(channel, *line.data, rest, depth);
    }
}

struct answer *answer_read(struct channel *channel) {
    return read_at_depth(channel, 0);
}

const struct answer *answer_at(const struct answer *answer, size_t index) {
    return index < answer->parts.count ? answer->parts.items[index] : &missing;
}

const struct answer *answer_field(const struct answer *pairs, const char *name) {
    for (size_t i = 0; i < pairs->parts.count; i += 2)
        if (slice_is(answer_at(pairs, i)->text, name)) return answer_at(pairs, i + 1);
    return &missing;
}

struct slice answer_info_field(const struct answer *info, const char *name) {
    for (struct slice rest = info->text; rest.size;) {
        struct slice line = slice_split(&rest, '\n');
        if (slice_is(slice_split(&line, ':'), name)) return slice_split(&line, '\r');
    }
    return S("");
}

int64_t answer_int(const struct answer *answer) {
    int64_t value;
    return number_parse_int(answer->text, &value) ? value : 0;
}

bool answer_is_status(const struct answer *answer, const char *status) {
    return answer->kind == ANSWER_STATUS && slice_is(answer->text, status);
}
