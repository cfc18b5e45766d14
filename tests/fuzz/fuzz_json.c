/* A path, a newline and a document, which is read both as text and as CBOR. Whatever is accepted
 * must print as text that reads back the same, and each match must be where its trail says. */
#include "extensions/json/path/selection.h"
#include "extensions/json/text/cbor.h"
#include "extensions/json/text/parser.h"
#include "extensions/json/text/printer.h"
#include "fuzz.h"
#include "memory/memory.h"

enum { ALLOWANCE = 20000 };

static void check_round_trip(struct json_value value) {
    struct buffer text = {0};
    struct json_builder again = {0};
    json_append_text(&text, value);
    REQUIRE(json_parse(&again, buffer_slice(&text), JSON_AS_GIVEN, &(struct json_fault){0}));
    REQUIRE(json_are_equal(value, json_builder_first(&again), JSON_STRICTLY));
    json_builder_free(&again);
    buffer_free(&text);
}

static bool check_match(struct json_value match, struct json_trail trail, void *json) {
    struct json_cursor cursor;
    json_cursor_start(&cursor, json);
    json_cursor_go(&cursor, trail.positions, trail.depth);
    REQUIRE(json_cursor_value(&cursor).at == match.at);
    return true;
}

static void check_document(struct json_builder *builder, const struct json_path *path) {
    struct json json = {0};
    json_adopt(&json, builder);
    check_round_trip(json_root(&json));
    if (path)
        json_select(path, json_root(&json), &(struct json_allowance){ALLOWANCE}, check_match,
                    &json);
    json_free(&json);
}

static void start(void) {}

static void test(struct slice input) {
    size_t used = memory_used();
    struct slice text = slice_split(&input, '\n');
    text.data = memory_copy(text.data, text.size); /* So that its end is guarded too. */
    struct json_path path;
    const struct json_path *valid_path = json_path_compile(&path, text) ? &path : NULL;

    struct json_builder builder = {0};
    if (json_parse(&builder, input, text.size % (JSON_FP64 + 1), &(struct json_fault){0}))
        check_document(&builder, valid_path);
    json_builder_free(&builder);
    if (json_read_cbor(&builder, input)) check_document(&builder, valid_path);
    json_builder_free(&builder);

    json_path_free(&path);
    memory_free((void *)text.data);
    REQUIRE(memory_used() == used);
}

FUZZ(start, test)
