/* label_filter.h: the matchers after FILTER, all of which a series' labels must meet.
 *
 *   name=value    name=(a,b)     it has the label, with one of the values. One such is needed
 *   name!=value   name!=(a,b)    it does not
 *   name!=                       it has the label, with any value
 *   name=                        it lacks the label
 *
 * Ownership: a zeroed filter is empty. It points into the words that it was given. */
#pragma once
#include "extensions/timeseries/value/labels.h"
#include "text/words.h"

struct matcher {
    struct slice name;
    bool takes_any_value;
    slice_vector values; /* In order, and each once. */
    bool is_wanted;      /* Whether a series must have such a label, or must not. */
};

typedef VECTOR(struct matcher) label_filter;

/* Whether the index of labels can list every series that it accepts. */
static inline bool matcher_is_positive(const struct matcher *matcher) {
    return matcher->is_wanted && !matcher->takes_any_value;
}

/* The value of the first label that it names. The data is NULL if there is none. */
struct slice matcher_first_value(const struct matcher *matcher, const struct labels *labels);

bool label_filter_add(label_filter *filter, struct slice text); /* Fails if it is malformed. */
bool label_filter_has_positive(const label_filter *filter);
bool label_filter_accepts(const label_filter *filter, const struct labels *labels);
void label_filter_free(label_filter *filter);
