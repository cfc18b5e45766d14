/* acl_terms.h: short texts in the order of their adding, each with a number. They hold a user's
 * patterns, rules and password hashes.
 * Ownership: the list owns copies of the texts. A zeroed list is empty and owns nothing.
 * Threads:   no locking inside. */
#pragma once
#include "memory/vector.h"

struct term {
    struct slice text;
    unsigned tag;
};

typedef VECTOR(struct term) term_vector;

void terms_append(term_vector *terms, struct slice text, unsigned tag);
struct term *terms_find(const term_vector *terms, struct slice text); /* NULL if there is none. */
struct term *terms_include(term_vector *terms, struct slice text); /* Adds it if it is missing. */
void terms_remove(term_vector *terms, struct term *term);          /* Later ones move up. */
term_vector terms_copy(const term_vector *terms);
void terms_clear(term_vector *terms);

/* Removes and returns the next run of bytes between white space, which is empty at the end. */
struct slice term_take(struct slice *rest);
bool term_is_plain(struct slice text); /* It has no white space or NUL, so a file can hold it. */
