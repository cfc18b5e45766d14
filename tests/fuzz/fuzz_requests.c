/* What arrives at the data port and at the metrics port. However the bytes are split, they must
 * read as they do whole. An input's first byte chooses the split and the limits. */
#include "formats/http.h"
#include "formats/resp/resp.h"
#include "fuzz.h"

enum { MAX_BULK_SIZE = 100000 };

/* A copy with no slack, so that the sanitizer sees a read of bytes that have yet to arrive. */
static struct slice arrived(struct slice bytes, size_t size) {
    bytes = slice_head(bytes, size);
    return (struct slice){memory_copy(bytes.data, bytes.size), bytes.size};
}

struct transcript {
    struct buffer commands, error;
};

/* Takes `step` more bytes at a time. */
static struct transcript transcribe(struct slice input, size_t step, bool small_frames) {
    struct transcript out = {0};
    struct resp_parser parser = {MAX_BULK_SIZE, small_frames};
    slice_vector words = {0};
    struct words unquoted = {0};
    for (size_t size = step;;) {
        struct slice bytes = arrived(input, size), rest = bytes;
        enum resp_result result = resp_parse(&parser, &rest, &words, &unquoted);
        REQUIRE((result == RESP_COMPLETE) == (rest.size < bytes.size));
        REQUIRE(result == RESP_COMPLETE || words.count == 0);
        if (result == RESP_COMPLETE) resp_write_command(&out.commands, words.items, words.count);
        if (result == RESP_MALFORMED) buffer_append(&out.error, slice_of(parser.error));
        memory_free((void *)bytes.data);
        if (result == RESP_MALFORMED || (result == RESP_INCOMPLETE && size >= input.size)) break;
        input = slice_skip(input, bytes.size - rest.size);
        size = result == RESP_COMPLETE ? rest.size : size + step;
        words.count = 0;
    }
    VECTOR_FREE(&words);
    words_free(&unquoted);
    return out;
}

static bool are_equal(const struct buffer *a, const struct buffer *b) {
    return slice_equal(buffer_slice(a), buffer_slice(b));
}

static void test_resp(struct slice input, size_t step, bool small_frames) {
    struct transcript whole = transcribe(input, input.size, small_frames);
    struct transcript split = transcribe(input, step, small_frames);
    struct transcript again = transcribe(buffer_slice(&whole.commands), whole.commands.size, false);
    REQUIRE(are_equal(&whole.commands, &split.commands) && are_equal(&whole.error, &split.error));
    REQUIRE(are_equal(&whole.commands, &again.commands) && again.error.size == 0);
    struct buffer *all[] = {&whole.commands, &whole.error, &split.commands, &split.error,
                            &again.commands};
    for (size_t i = 0; i < COUNT_OF(all); i++) buffer_free(all[i]);
}

static void test_quoting(struct slice input) {
    struct buffer quoted = {0};
    struct words words = {0};
    words_quote(&quoted, input);
    REQUIRE(words_split(&words, buffer_slice(&quoted)) && words.list.count == 1);
    REQUIRE(slice_equal(words.list.items[0], input));
    words_free(&words);
    buffer_free(&quoted);
}

static void test_http(struct slice input, size_t step) {
    struct http_request whole, early;
    enum http_status verdict = http_parse(input, &whole), status = HTTP_INCOMPLETE;
    if (verdict == HTTP_OK) REQUIRE(slice_starts_with(whole.path, S("/")));
    for (size_t size = 0; size < input.size && status == HTTP_INCOMPLETE; size += step) {
        struct slice bytes = arrived(input, size);
        status = http_parse(bytes, &early);
        if (status != HTTP_INCOMPLETE)
            REQUIRE(status == verdict && slice_equal(early.path, whole.path) &&
                    early.wants_body == whole.wants_body);
        memory_free((void *)bytes.data);
    }
}

static void start(void) {}

static void test(struct slice input) {
    uint8_t choice = take_byte(&input);
    size_t step = 1 + choice / 2;
    test_resp(input, step, choice % 2);
    test_quoting(slice_head(input, step));
    test_http(input, step);
}

FUZZ(start, test)
