#include "cli/terminal/phrase.h"

#include "text/glob.h"

bool word_starts_with(struct slice word, struct slice start) {
    for (size_t i = 0; i < start.size; i++)
        if (i == word.size || ascii_lower(word.data[i]) != ascii_lower(start.data[i])) return false;
    return true;
}

bool word_is(struct slice word, struct slice other) {
    return word.size == other.size && word_starts_with(word, other);
}

static bool starts_with(struct phrase phrase, struct slice start) {
    for (size_t i = 0; start.size; i++)
        if (!word_is(phrase_at(phrase, i), slice_split(&start, ' '))) return false;
    return true;
}

bool phrase_starts(struct phrase phrase, const char *choices) {
    for (struct slice rest = slice_of(choices); rest.size;)
        if (starts_with(phrase, slice_split(&rest, '|'))) return true;
    return false;
}

size_t phrase_find(struct phrase phrase, const char *word) {
    size_t index = 0;
    while (index < phrase.count && !slice_is(phrase.words[index], word)) index++;
    return index;
}

/* It goes by parts of names, so as to cover other servers' settings too. */
static bool mentions_secret(struct phrase phrase) {
    static const char *const patterns[] = {"*pass*", "*auth*", "*user*", "*secret*", "rename-*"};
    for (size_t i = 0; i < phrase.count; i++)
        for (size_t j = 0; j < COUNT_OF(patterns); j++)
            if (glob_match_any_case(slice_of(patterns[j]), phrase.words[i])) return true;
    return false;
}

bool phrase_may_hold_secret(struct phrase phrase) {
    if (phrase_starts(phrase, "auth|acl setuser")) return true;
    if (phrase_starts(phrase, "hello|migrate"))
        return MIN(phrase_find(phrase, "auth"), phrase_find(phrase, "auth2")) < phrase.count;
    return phrase_starts(phrase, "config set|sentinel set|sentinel config set") &&
           mentions_secret(phrase);
}
