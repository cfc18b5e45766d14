#include <math.h>

#include "check.h"
#include "extensions/json/json_query.h"
#include "extensions/json/text/numeral.h"
#include "extensions/json/text/parser.h"

/* The text that a document is printed as, valid until the next call. */
static const char *reprinted(const char *text, enum json_precision precision) {
    static char result[256];
    struct json_builder builder = {0};
    struct json_fault fault;
    struct buffer out = {0};
    bool is_valid = json_parse(&builder, slice_of(text), precision, &fault);
    if (is_valid) json_append_text(&out, json_builder_first(&builder));
    snprintf(result, sizeof result, "%s", is_valid ? buffer_text(&out) : fault.message);
    buffer_free(&out);
    json_builder_free(&builder);
    return result;
}

static void test_numbers_at_the_edges(void **state) {
    static const char *const cases[][2] = {
        {"[95,96,-1,127,128,-128,-129]", "[95,96,-1,127,128,-128,-129]"},
        {"[-0,0e5,-0.0e-999999999999]", "[-0.0,0.0,-0.0]"},
        {"[1e15,1e16,1e-5,1e-6,1.50]", "[1000000000000000.0,1e16,0.00001,1e-6,1.5]"},
        {"[9007199254740993.0,9007199254740995.0]", "[9007199254740992.0,9007199254740996.0]"},
        {"[2.2250738585072011e-308,4.9e-324]", "[2.225073858507201e-308,5e-324]"},
        {"[1.7976931348623158e308,1e23]", "[1.7976931348623157e308,1e23]"},
        {"[65504.0,0.00006103515625,-115.4375]", "[65504.0,0.00006103515625,-115.4375]"},
        {"0.100000000000000000000000000001", "0.1"},
        {"1.7976931348623159e308", "number out of range at line 1 column 22"},
        {"[1,\n 02]", "invalid number at line 2 column 3"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(reprinted(cases[i][0], JSON_AS_GIVEN), cases[i][1]);
}

static void test_arrays_of_reals_are_rounded_on_request(void **state) {
    assert_string_equal(reprinted("[65519.0,2049,3e-8,2e-8]", JSON_FP16),
                        "[65504.0,2048.0,5.960464477539063e-8,0.0]");
    assert_string_equal(reprinted("[[257.0,259],[259],[0.1,null]]", JSON_BF16),
                        "[[256.0,260.0],[259],[0.1,null]]");
    assert_string_equal(reprinted("[65520.0]", JSON_FP16),
                        "value out of range for F16 at line 1 column 9");
}

static size_t digits_in(struct numeral numeral) {
    while (numeral.digits % 10 == 0) numeral.digits /= 10;
    return (size_t)snprintf(NULL, 0, "%llu", (unsigned long long)numeral.digits);
}

/* The C library is the judge. THOROUGH=1 tries more. */
static void test_reals_print_shortest_and_read_back(void **state) {
    struct rng rng = seeded_rng();
    for (int i = 0; i < (getenv("THOROUGH") ? 2000000 : 10000); i++) {
        double real = ldexp((double)(rng_next(&rng) >> 11), (int)rng_below(&rng, 2070) - 1100);
        if (i <= 2097) real = ldexp(1, i - 1074);
        if (real == 0) continue;
        char ours[NUMERAL_TEXT_LIMIT + 1] = "", theirs[40];
        numeral_format(ours, numeral_of(real));
        CHECK(strtod(ours, NULL) == real);
        assert_string_equal(reprinted(ours, JSON_AS_GIVEN), ours);

        int digits = (int)digits_in(numeral_of(real));
        snprintf(theirs, sizeof theirs, "%.*e", MAX(digits - 2, 0), real);
        CHECK(digits == 1 || strtod(theirs, NULL) != real);
        snprintf(theirs, sizeof theirs, "%.*e", digits - 1, real);
        CHECK(strtod(theirs, NULL) != real || strtold(theirs, NULL) == strtold(ours, NULL));

        snprintf(theirs, sizeof theirs, "%llue%d",
                 (unsigned long long)(rng_next(&rng) >> rng_below(&rng, 64)),
                 (int)rng_below(&rng, i % 2 ? 30 : 600) - (i % 2 ? 25 : 330));
        CHECK(strtod(reprinted(theirs, JSON_AS_GIVEN), NULL) == strtod(theirs, NULL));
    }
}

static bool note_match(struct json_value match, void *text) {
    json_append_text(text, match);
    buffer_append_byte(text, ' ');
    return true;
}

static void test_a_query_outlives_its_text(void **state) {
    char path[] = "$.rows[?(@.tag =~ '^a' && @.n > 1)]['tag','n']";
    struct buffer text = {0};
    struct json_query *query = json_query_create(slice_of(path), &text);
    memset(path, 0, sizeof path);
    CHECK(query && !json_query_is_plain(query));

    struct json_builder document = {0};
    CHECK(json_parse(&document,
                     S("{\"rows\":[{\"tag\":\"ash\",\"n\":2.5},{\"tag\":\"ash\",\"n\":1}]}"),
                     JSON_AS_GIVEN, &(struct json_fault){0}));
    CHECK(json_query_visit(query, json_builder_first(&document), note_match, &text));
    CHECK(!json_query_create(S("$.a["), &text) && !json_document_in(NULL).at);
    CHECK(slice_starts_with(buffer_slice(&text), S("\"ash\" 2.5 Error occurred at position 4")));
    json_query_free(query);
    json_builder_free(&document);
    buffer_free(&text);
}

RUN_TESTS(TEST(test_numbers_at_the_edges), TEST(test_arrays_of_reals_are_rounded_on_request),
          TEST(test_reals_print_shortest_and_read_back), TEST(test_a_query_outlives_its_text))
