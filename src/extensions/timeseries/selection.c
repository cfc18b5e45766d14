#include "extensions/timeseries/selection.h"

#include "store/tags.h"

static struct slice tag_of(const struct matcher *matcher, size_t index, struct buffer *scratch) {
    scratch->size = 0;
    label_write_tag(scratch, matcher->name, matcher->values.items[index]);
    return buffer_slice(scratch);
}

static size_t count_candidates(struct db *db, const struct matcher *matcher, size_t enough) {
    struct buffer scratch = {0};
    size_t count = 0;
    for (size_t i = 0; i < matcher->values.count && count < enough; i++)
        count += db_count_tagged(db, tag_of(matcher, i, &scratch));
    buffer_free(&scratch);
    return count;
}

static const struct matcher *rarest_matcher(struct db *db, const label_filter *filter) {
    const struct matcher *rarest = NULL;
    size_t fewest = SIZE_MAX;
    for (size_t i = 0; i < filter->count; i++) {
        const struct matcher *matcher = &filter->items[i];
        if (!matcher_is_positive(matcher)) continue;
        bool has_rivals = rarest || i + 1 < filter->count;
        size_t count = has_rivals ? count_candidates(db, matcher, fewest) : 0;
        if (count >= fewest) continue;
        rarest = matcher;
        fewest = count;
    }
    REQUIRE(rarest);
    return rarest;
}

struct search {
    const label_filter *filter;
    const struct matcher *matcher;
    struct slice value; /* The one whose series are being visited. */
    series_selection found;
};

static void consider(const struct entry *entry, void *context) {
    struct search *search = context;
    if (entry_type(entry) != series_type.id) return;
    const struct labels *labels = ((const struct series_body *)entry_value(entry)->body)->labels;
    /* A series that repeats a label may be visited for several values, but is taken for one. */
    if (slice_equal(matcher_first_value(search->matcher, labels), search->value) &&
        label_filter_accepts(search->filter, labels))
        VECTOR_PUSH(&search->found, entry);
}

series_selection select_series(struct db *db, const label_filter *filter) {
    struct search search = {filter, rarest_matcher(db, filter)};
    struct buffer scratch = {0};
    for (size_t i = 0; i < search.matcher->values.count; i++) {
        search.value = search.matcher->values.items[i];
        db_each_tagged(db, tag_of(search.matcher, i, &scratch), consider, &search);
    }
    buffer_free(&scratch);
    return search.found;
}
