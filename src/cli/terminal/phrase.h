/* phrase.h: the words of one command, which someone else owns. Comparisons ignore letter case. */
#pragma once
#include "base/macros.h"
#include "base/slice.h"

struct phrase {
    const struct slice *words;
    size_t count;
};

/* Valid until the end of the enclosing block: PHRASE(S("GET"), key). */
#define PHRASE(...)                                                                                \
    ((struct phrase){(struct slice[]){__VA_ARGS__}, COUNT_OF(((struct slice[]){__VA_ARGS__}))})

static inline struct slice phrase_at(struct phrase phrase, size_t index) {
    return index < phrase.count ? phrase.words[index] : S("");
}

/* All but the first word, which must exist. */
static inline struct phrase phrase_rest(struct phrase phrase) {
    return (struct phrase){phrase.words + 1, phrase.count - 1};
}

bool word_is(struct slice word, struct slice other);
bool word_starts_with(struct slice word, struct slice start);

/* Whether it starts in one of these ways: "info|client list". */
bool phrase_starts(struct phrase phrase, const char *choices);

/* Where `word` first stands, or the count of words if nowhere. */
size_t phrase_find(struct phrase phrase, const char *word);

bool phrase_may_hold_secret(struct phrase phrase);
