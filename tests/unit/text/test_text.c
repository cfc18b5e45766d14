/* Numbers, globs and quoted words. */
#include <math.h>

#include "check.h"
#include "text/glob.h"
#include "text/number.h"
#include "text/words.h"

static void test_integers_round_trip_and_nothing_else_parses(void **state) {
    struct rng rng = seeded_rng();
    int64_t parsed;
    for (int i = 0; i < 20000; i++) {
        int64_t value = (int64_t)rng_next(&rng) >> rng_below(&rng, 64);
        char expected[32];
        snprintf(expected, sizeof expected, "%lld", (long long)value);
        CHECK_SLICE(INT_SLICE(value), expected);
        CHECK(number_parse_int(slice_of(expected), &parsed) && parsed == value);
    }
    CHECK(number_parse_int(S("-9223372036854775808"), &parsed) && parsed == INT64_MIN);
    CHECK_SLICE(UINT_SLICE(UINT64_MAX), "18446744073709551615");
    const char *bad[] = {"", "-", "-0", "00", "+1", " 1", "1 ", "9223372036854775808", "1e3"};
    for (size_t i = 0; i < COUNT_OF(bad); i++) CHECK(!number_parse_int(slice_of(bad[i]), &parsed));
}

static void test_doubles_round_trip(void **state) {
    struct rng rng = seeded_rng();
    for (int i = 0; i < 100000; i++) {
        uint64_t bits = rng_next(&rng);
        double value = (double)(bits % 100000000) / 1000, parsed;
        if (i % 2) memcpy(&value, &bits, sizeof value);
        if (!isnan(value))
            CHECK(number_parse_double(DOUBLE_SLICE(value), &parsed) && parsed == value);
    }
    const char *bad[] = {"", ".", "-", "nan", " 1", "1 ", "1e999", "1e-999", "1.2.3"};
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        CHECK(!number_parse_double(slice_of(bad[i]), &(double){0}));
}

static void test_doubles_are_spelled_as_redis_spells_them(void **state) {
    const char *texts[] = {"0",
                           "-0",
                           "inf",
                           "-inf",
                           "1.5",
                           "0.1",
                           "1000000000000000000",
                           "1e+19",
                           "1e-7",
                           "0.000001",
                           "5e-324",
                           "0.30000000000000004",
                           "1.7976931348623157e+308"};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        CHECK_SLICE(DOUBLE_SLICE(strtod(texts[i], NULL)), texts[i]);
}

static void test_globs(void **state) {
    static const struct {
        const char *pattern, *text;
        bool matches;
    } cases[] = {
        {"h?llo", "hello", true}, {"h*o*", "hello", true},    {"*", "", true},
        {"h*x", "hello", false},  {"[^a]", "a", false},       {"[z-a]", "m", true},
        {"[ab", "b", true},       {"[]", "a", false},         {"\\*", "*", true},
        {"\\*", "a", false},      {"a\\", "a\\", true},       {"[\\]]", "]", true},
        {"A", "a", false},        {"*ab*ab", "abxaab", true},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        CHECK(glob_match(slice_of(cases[i].pattern), slice_of(cases[i].text)) == cases[i].matches);

    char text[2000]; /* Backtracking over every star would never finish this. */
    memset(text, 'a', sizeof text);
    CHECK(!glob_match(S("*a*a*a*a*a*a*a*a*a*a*a*a*a*a*a*a*b"), (struct slice){text, sizeof text}));
}

static void test_any_word_survives_quoting(void **state) {
    char bytes[256];
    for (size_t i = 0; i < sizeof bytes; i++) bytes[i] = (char)i;
    struct slice word = {bytes, sizeof bytes};
    struct buffer line = {0};
    struct words words = {0};
    words_quote(&line, word);
    CHECK(words_split(&words, buffer_slice(&line)) && words.list.count == 1);
    CHECK(slice_equal(words.list.items[0], word));
    CHECK(!words_split(&words, S("\"open")) && !words_split(&words, S("'a'b")));
    words_free(&words);
    buffer_free(&line);
}

RUN_TESTS(TEST(test_integers_round_trip_and_nothing_else_parses), TEST(test_doubles_round_trip),
          TEST(test_doubles_are_spelled_as_redis_spells_them), TEST(test_globs),
          TEST(test_any_word_survives_quoting))
