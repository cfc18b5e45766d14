/* labels.h: a series' names and values, in the order in which they were given. A name may repeat.
 * Ownership: labels never change, and are counted by reference. NULL is no labels.
 * Threads:   any number may read them. */
#pragma once
#include "base/slice.h"

enum { MOST_LABELS = 1024, MOST_LABEL_BYTES = 64 << 20 }; /* For one series. */

struct labels;
struct buffer;

struct label {
    struct slice name, value;
    struct slice tag; /* The two as one string, which no other name and value give. */
};

/* These take names and values in turn. */
bool labels_fit(const struct slice *words, size_t pairs);
struct labels *labels_create(const struct slice *words, size_t pairs); /* They must fit. */

struct labels *labels_copy(const struct labels *labels);
struct labels *labels_share(struct labels *labels); /* For a twin. */
void labels_release(struct labels *labels);

size_t labels_count(const struct labels *labels);
struct slice labels_get(const struct labels *labels, struct slice name); /* NULL data if absent. */

/* Start from a zeroed label. Returns false at the end. */
bool labels_next(const struct labels *labels, struct label *label);

void label_write_tag(struct buffer *out, struct slice name, struct slice value);
