#include "check.h"
#include "text/subsequence.h"

enum { LONGEST = 200 };

static size_t length_by_textbook(struct slice a, struct slice b) {
    static size_t table[LONGEST + 1][LONGEST + 1];
    for (size_t i = 0; i < a.size; i++)
        for (size_t j = 0; j < b.size; j++)
            table[i + 1][j + 1] =
                a.data[i] == b.data[j] ? table[i][j] + 1 : MAX(table[i][j + 1], table[i + 1][j]);
    return table[a.size][b.size];
}

static struct slice any_text(struct rng *rng, char *text, uint64_t letters) {
    size_t size = rng_below(rng, LONGEST + 1);
    for (size_t i = 0; i < size; i++) text[i] = (char)rng_below(rng, letters);
    return (struct slice){text, size};
}

static void test_runs_make_a_longest_common_subsequence(void **state) {
    struct rng rng = seeded_rng();
    for (int round = 0; round < 1000; round++) {
        char texts[2][LONGEST];
        uint64_t letters = 1U << round % 9;
        struct slice a = any_text(&rng, texts[0], letters), b = any_text(&rng, texts[1], letters);
        size_t left = length_by_textbook(a, b);
        common_runs runs = {0};
        CHECK(subsequence_find(a, b, &runs));
        for (size_t i = 0; i < runs.count; i++) {
            struct common_run run = runs.items[i];
            CHECK(run.in_first + run.size <= a.size && run.in_second + run.size <= b.size);
            CHECK(memcmp(a.data + run.in_first, b.data + run.in_second, run.size) == 0);
            a.size = run.in_first, b.size = run.in_second, left -= run.size;
        }
        CHECK(left == 0);
        VECTOR_FREE(&runs);
    }
}

RUN_TESTS(TEST(test_runs_make_a_longest_common_subsequence))
