#include "engine/acl/acl_terms.h"

#include <ctype.h>

void terms_append(term_vector *terms, struct slice text, unsigned tag) {
    VECTOR_PUSH(terms, (struct term){{memory_copy_text(text), text.size}, tag});
}

struct term *terms_find(const term_vector *terms, struct slice text) {
    for (size_t i = 0; i < terms->count; i++)
        if (slice_equal(terms->items[i].text, text)) return &terms->items[i];
    return NULL;
}

struct term *terms_include(term_vector *terms, struct slice text) {
    struct term *term = terms_find(terms, text);
    if (term) return term;
    terms_append(terms, text, 0);
    return &terms->items[terms->count - 1];
}

void terms_remove(term_vector *terms, struct term *term) {
    memory_free((void *)term->text.data);
    memmove(term, term + 1, (--terms->count - (size_t)(term - terms->items)) * sizeof *term);
}

term_vector terms_copy(const term_vector *terms) {
    term_vector copy = {0};
    for (size_t i = 0; i < terms->count; i++)
        terms_append(&copy, terms->items[i].text, terms->items[i].tag);
    return copy;
}

void terms_clear(term_vector *terms) {
    for (size_t i = 0; i < terms->count; i++) memory_free((void *)terms->items[i].text.data);
    VECTOR_FREE(terms);
}

static bool is_space(char c) { return isspace((unsigned char)c); }

struct slice term_take(struct slice *rest) {
    while (rest->size && is_space(*rest->data)) *rest = slice_skip(*rest, 1);
    struct slice word = {rest->data, 0};
    while (word.size < rest->size && !is_space(word.data[word.size])) word.size++;
    *rest = slice_skip(*rest, word.size);
    return word;
}

bool term_is_plain(struct slice text) {
    for (size_t i = 0; i < text.size; i++)
        if (!text.data[i] || is_space(text.data[i])) return false;
    return true;
}
