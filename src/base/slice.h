/* slice.h: bytes that someone else owns, as a pointer and a length. They may hold NULs. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <string.h>

struct slice {
    const char *data;
    size_t size;
};

/* The slice of a string literal. */
#define S(literal) ((struct slice){"" literal, sizeof(literal) - 1})

/* The two printf arguments for "%.*s". */
#define SLICE_ARGS(slice) (int)(slice).size, (slice).data

static inline struct slice slice_of(const char *text) { return (struct slice){text, strlen(text)}; }

static inline bool slice_equal(struct slice a, struct slice b) {
    return a.size == b.size && memcmp(a.data, b.data, a.size) == 0;
}

/* Orders by unsigned bytes, a prefix first. */
static inline int slice_compare(struct slice a, struct slice b) {
    int order = memcmp(a.data, b.data, a.size < b.size ? a.size : b.size);
    return order ? order : (a.size > b.size) - (a.size < b.size);
}

static inline char ascii_lower(char c) { return (char)(c >= 'A' && c <= 'Z' ? c + 'a' - 'A' : c); }
static inline char ascii_upper(char c) { return (char)(c >= 'a' && c <= 'z' ? c - 'a' + 'A' : c); }

/* Whether the slice spells `word`, in any letter case. */
static inline bool slice_is(struct slice slice, const char *word) {
    for (size_t i = 0; i < slice.size; i++)
        if (!word[i] || ascii_lower(slice.data[i]) != ascii_lower(word[i])) return false;
    return !word[slice.size];
}

/* At most the first `size` bytes. */
static inline struct slice slice_head(struct slice slice, size_t size) {
    return (struct slice){slice.data, size < slice.size ? size : slice.size};
}

/* All but the first `count` bytes, which must exist. */
static inline struct slice slice_skip(struct slice slice, size_t count) {
    return (struct slice){slice.data + count, slice.size - count};
}

static inline bool slice_starts_with(struct slice slice, struct slice prefix) {
    return slice_equal(slice_head(slice, prefix.size), prefix);
}

/* Removes and returns what precedes the first `separator`, or everything if there is none. */
static inline struct slice slice_split(struct slice *rest, char separator) {
    const char *found = memchr(rest->data, separator, rest->size);
    struct slice head = {rest->data, found ? (size_t)(found - rest->data) : rest->size};
    *rest = slice_skip(*rest, head.size + (found != NULL));
    return head;
}

/* Whether `word`, in any letter case, is among those that `separator` divides the list into. */
static inline bool slice_lists(struct slice list, char separator, const char *word) {
    while (list.size)
        if (slice_is(slice_split(&list, separator), word)) return true;
    return false;
}
