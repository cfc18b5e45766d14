/* The model is the C library's regexec, on the syntax that both have. */
#include <regex.h>

#include "check.h"
#include "extensions/array/regex/regex.h"
#include "memory/buffer.h"

#define PICK(rng, ...)                                                                             \
    ((const char *[]){__VA_ARGS__})[rng_below(rng, COUNT_OF(((const char *[]){__VA_ARGS__})))]

static void write_pattern(struct buffer *out, struct rng *rng, int depth) {
    for (uint64_t parts = 1 + rng_below(rng, 3); parts > 0; parts--) {
        if (depth > 0 && rng_below(rng, 3) == 0) {
            buffer_append_byte(out, '(');
            write_pattern(out, rng, depth - 1);
            buffer_append_byte(out, '|');
            write_pattern(out, rng, depth - 1);
            buffer_append_byte(out, ')');
        } else {
            buffer_printf(out, "%s",
                          PICK(rng, "a", "b", "A", "-", ".", "[]a]", "[^a^]", "\\w", "\\^"));
        }
        if (rng_below(rng, 3) == 0)
            buffer_printf(out, "%s", PICK(rng, "*", "+", "?", "{2}", "{0,2}", "{2,3}", "{2,}"));
    }
}

static void test_against_the_c_library(void **state) {
    struct rng rng = seeded_rng();
    for (int round = 0; round < 700; round++) {
        struct buffer pattern = {0};
        buffer_printf(&pattern, "%s", PICK(&rng, "", "", "^"));
        write_pattern(&pattern, &rng, round % 3);
        buffer_printf(&pattern, "%s", PICK(&rng, "", "", "$"));
        bool any_case = rng_below(&rng, 3) == 0;

        regex_t model;
        CHECK(!regcomp(&model, buffer_text(&pattern), REG_EXTENDED | (any_case ? REG_ICASE : 0)));
        struct regex_budget budget = {0};
        const char *error;
        struct regex *regex = regex_create(buffer_slice(&pattern), any_case, &budget, &error);
        CHECK(regex);
        for (int i = 0; i < 30; i++) {
            char text[8] = {0};
            for (uint64_t at = rng_below(&rng, sizeof text); at > 0; at--)
                text[at - 1] = "aaabbAB-]^"[rng_below(&rng, 10)];
            if (regex_matches(regex, slice_of(text)) == (regexec(&model, text, 0, NULL, 0) != 0))
                fail_msg("%s on \"%s\"", buffer_text(&pattern), text);
        }
        CHECK(!budget.is_overdrawn);
        regfree(&model);
        regex_free(regex);
        buffer_free(&pattern);
    }
}

static bool matches(const char *pattern, struct slice text, struct regex_budget *budget) {
    const char *error;
    struct regex *regex = regex_create(slice_of(pattern), false, budget, &error);
    CHECK(regex);
    bool is_found = regex_matches(regex, text);
    regex_free(regex);
    return is_found;
}

static void test_nul_is_a_byte_like_any_other(void **state) {
    struct regex_budget budget = {0};
    CHECK(!matches("a+$", S("a\0b"), &budget) && !matches("^$", S("\0"), &budget));
    CHECK(matches("^a[^a]+b$", S("a\0b"), &budget) && matches("a\\x00*b", S("a\0\0b"), &budget));
}

static void test_clues_may_be_long_and_many(void **state) {
    struct regex_budget budget = {0};
    char text[200];
    memset(text, 'a', sizeof text);
    for (size_t size = 62; size <= 67; size++) {
        CHECK(matches("a{64}", (struct slice){text, size}, &budget) == (size >= 64));
        CHECK(matches("a{65}", (struct slice){text, size}, &budget) == (size >= 65));
        CHECK(matches("^(b{40}|c{40}|a{63})$", (struct slice){text, size}, &budget) ==
              (size == 63));
    }
    CHECK(!matches("^(ab|cd)$", S("abcd"), &budget)); /* One clue does not lead into the next. */
    CHECK(!budget.is_overdrawn);
}

/* The time that is left is a millisecond, and the whole text would take seconds. */
static void test_it_gives_up_inside_a_text(void **state) {
    enum { SIZE = 1 << 20 };
    struct regex_budget budget = {0};
    char *text = memset(memory_alloc(SIZE), 'a', SIZE);
    const char *error;
    struct regex *regex = regex_create(S("(.?){200}[^a]*\\bb?a$"), false, &budget, &error);
    CHECK(regex && regex_matches(regex, S("a")));
    budget.time_us = REGEX_FREE_US - 1000;
    budget.first_cpu_ns -= (int64_t)budget.time_us * 1000;
    CHECK(!regex_matches(regex, (struct slice){text, SIZE}));
    CHECK(budget.is_overdrawn && budget.bytes_read > 1 && budget.bytes_read < SIZE / 10);
    regex_free(regex);
    memory_free(text);
}

static void test_time_off_the_cpu_is_free(void **state) {
    struct regex_budget budget = {0};
    CHECK(matches("a[^b]+c?$", S("axx"), &budget));
    CHECK(regex_spend_time(&budget, 60 * REGEX_FREE_US));
    CHECK(matches("a[^b]+c?$", S("axx"), &budget));
}

RUN_TESTS(TEST(test_against_the_c_library), TEST(test_nul_is_a_byte_like_any_other),
          TEST(test_clues_may_be_long_and_many), TEST(test_it_gives_up_inside_a_text),
          TEST(test_time_off_the_cpu_is_free))
