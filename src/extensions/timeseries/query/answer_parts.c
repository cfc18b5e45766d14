#include "extensions/timeseries/query/answer_parts.h"

#include "base/little_endian.h"
#include "text/words.h"

enum { FORMAT = 1, COUNT_SIZE = 8 };

_Static_assert(sizeof(struct sample) == 16, "rows travel as they lie in memory");

static void put_count(struct buffer *part, uint64_t count) {
    little_endian_store(buffer_reserve(part, COUNT_SIZE), COUNT_SIZE, count);
    part->size += COUNT_SIZE;
}

static void put_text(struct buffer *part, struct slice text) {
    put_count(part, text.size);
    if (text.size) buffer_append(part, text);
}

void answers_write_part(const answer_vector *answers, struct buffer *part) {
    buffer_append_byte(part, FORMAT);
    for (size_t i = 0; i < answers->count; i++) {
        const struct series_answer *answer = &answers->items[i];
        put_text(part, answer->key);
        put_count(part, labels_count(answer->labels));
        for (struct label label = {0}; labels_next(answer->labels, &label);)
            put_text(part, label.name), put_text(part, label.value);
        put_text(part, (struct slice){(const char *)answer->rows.items,
                                      answer->rows.count * sizeof(struct sample)});
    }
}

static bool take_count(struct slice *rest, uint64_t *count) {
    if (rest->size < COUNT_SIZE) return false;
    *count = little_endian_load(rest->data, COUNT_SIZE);
    *rest = slice_skip(*rest, COUNT_SIZE);
    return true;
}

static bool take_text(struct slice *rest, struct slice *text) {
    uint64_t size;
    if (!take_count(rest, &size) || size > rest->size) return false;
    *text = slice_head(*rest, size);
    *rest = slice_skip(*rest, size);
    return true;
}

static bool take_answer(struct slice *rest, size_t row_width, slice_vector *words,
                        answer_vector *answers) {
    struct slice key, text;
    uint64_t pairs;
    if (!take_text(rest, &key) || !take_count(rest, &pairs) || pairs > MOST_LABELS) return false;
    for (words->count = 0; words->count < 2 * pairs; VECTOR_PUSH(words, text))
        if (!take_text(rest, &text)) return false;
    if (!labels_fit(words->items, pairs) || !take_text(rest, &text) ||
        text.size % (row_width * sizeof(struct sample)))
        return false;
    size_t count = text.size / sizeof(struct sample);
    sample_vector rows = {count ? memory_copy(text.data, text.size) : NULL, count, count};
    VECTOR_PUSH(answers, (struct series_answer){key, labels_create(words->items, pairs), rows});
    return true;
}

bool answers_read_part(struct slice part, size_t row_width, answer_vector *answers) {
    if (!part.size || part.data[0] != FORMAT) return false;
    slice_vector words = {0};
    bool is_sound = true;
    for (struct slice rest = slice_skip(part, 1); is_sound && rest.size;)
        is_sound = take_answer(&rest, row_width, &words, answers);
    VECTOR_FREE(&words);
    return is_sound;
}
