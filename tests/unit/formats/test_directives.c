#include "check.h"
#include "formats/directives.h"
#include "settings/settings.h"

enum { ROUNDS = 20000, MOST_WORDS = 4, LONGEST = 12 };

/* Mostly the bytes that mean something to the reader. */
static struct slice random_text(struct rng *rng, char *bytes, size_t room) {
    static const char alphabet[] = "ax0 \t\r\n\"'\\#-\xef\xbb\xbf";
    size_t size = rng_below(rng, room + 1);
    for (size_t i = 0; i < size; i++) bytes[i] = alphabet[rng_below(rng, sizeof alphabet)];
    return (struct slice){bytes, size};
}

static void test_written_line_reads_back_as_its_words(void **state) {
    struct rng rng = seeded_rng();
    for (int round = 0; round < ROUNDS; round++) {
        char bytes[MOST_WORDS][LONGEST];
        struct slice words[MOST_WORDS];
        size_t count = rng_below(&rng, MOST_WORDS + 1);
        for (size_t i = 0; i < count; i++) words[i] = random_text(&rng, bytes[i], LONGEST);
        struct buffer text = {0};
        settings_write_line(&text, "name", words, count);

        struct directive_reader reader = {buffer_slice(&text)};
        CHECK(directives_next_line(&reader) && reader.words.list.count == count + 1);
        for (size_t i = 0; i < count; i++)
            CHECK(slice_equal(reader.words.list.items[i + 1], words[i]));
        CHECK(!directives_next_line(&reader));
        words_free(&reader.words);
        buffer_free(&text);
    }
}

static void test_any_text_is_read_a_line_at_a_time(void **state) {
    struct rng rng = seeded_rng();
    for (int round = 0; round < ROUNDS; round++) {
        char bytes[MOST_WORDS * LONGEST];
        struct slice text = random_text(&rng, bytes, sizeof bytes);
        struct directive_reader reader = {text};
        while (directives_next_line(&reader)) {
            CHECK(reader.number <= text.size && !memchr(reader.line.data, '\n', reader.line.size));
            CHECK(!reader.mistake || reader.words.list.count == 0);
        }
        words_free(&reader.words);
    }
}

RUN_TESTS(TEST(test_written_line_reads_back_as_its_words),
          TEST(test_any_text_is_read_a_line_at_a_time))
