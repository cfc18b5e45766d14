#include "extensions/timeseries/query/label_filter.h"

#include <stdlib.h>

static int compare_values(const void *a, const void *b) {
    return slice_compare(*(const struct slice *)a, *(const struct slice *)b);
}

static void sort_once_each(slice_vector *values) {
    qsort(values->items, values->count, sizeof *values->items, compare_values);
    size_t kept = 1;
    for (size_t i = 1; i < values->count; i++)
        if (!slice_equal(values->items[i], values->items[kept - 1]))
            values->items[kept++] = values->items[i];
    values->count = kept;
}

static bool parse_list(struct slice text, slice_vector *values) {
    if (text.data[text.size - 1] != ')' || text.data[text.size - 2] == ',') return false;
    for (struct slice rest = {text.data + 1, text.size - 2}; rest.size;) {
        struct slice value = slice_split(&rest, ',');
        if (value.size == 0) return false;
        VECTOR_PUSH(values, value);
    }
    if (values->count) sort_once_each(values);
    return true;
}

bool label_filter_add(label_filter *filter, struct slice text) {
    struct slice value = text, name = slice_split(&value, '=');
    if (name.size == text.size) return false;
    bool is_negated = name.size && name.data[name.size - 1] == '!';
    name.size -= is_negated;

    struct matcher matcher = {name, .takes_any_value = value.size == 0};
    matcher.is_wanted = is_negated == matcher.takes_any_value;
    bool is_sound = name.size > 0;
    if (slice_starts_with(value, S("(")))
        is_sound &= parse_list(value, &matcher.values);
    else if (value.size)
        VECTOR_PUSH(&matcher.values, value);
    VECTOR_PUSH(filter, matcher);
    return is_sound;
}

bool label_filter_has_positive(const label_filter *filter) {
    for (size_t i = 0; i < filter->count; i++)
        if (matcher_is_positive(&filter->items[i])) return true;
    return false;
}

static bool names_label(const struct matcher *matcher, const struct label *label) {
    const slice_vector *values = &matcher->values;
    return slice_equal(label->name, matcher->name) &&
           (matcher->takes_any_value ||
            (values->count && bsearch(&label->value, values->items, values->count,
                                      sizeof *values->items, compare_values)));
}

struct slice matcher_first_value(const struct matcher *matcher, const struct labels *labels) {
    for (struct label label = {0}; labels_next(labels, &label);)
        if (names_label(matcher, &label)) return label.value;
    return (struct slice){0};
}

static bool accepts(const struct matcher *matcher, const struct labels *labels) {
    return (matcher_first_value(matcher, labels).data != NULL) == matcher->is_wanted;
}

bool label_filter_accepts(const label_filter *filter, const struct labels *labels) {
    for (size_t i = 0; i < filter->count; i++)
        if (!accepts(&filter->items[i], labels)) return false;
    return true;
}

void label_filter_free(label_filter *filter) {
    for (size_t i = 0; i < filter->count; i++) VECTOR_FREE(&filter->items[i].values);
    VECTOR_FREE(filter);
}
