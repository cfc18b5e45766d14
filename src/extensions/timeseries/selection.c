#include "extensions/timeseries/selection.h"

#include "store/tags.h"

/* Each tag's record is the value that it stands for. */
static struct map tags_of(const struct matcher *matcher) {
    struct map tags = {0};
    struct buffer tag = {0};
    for (size_t i = 0; i < matcher->values.count; i++, tag.size = 0) {
        label_write_tag(&tag, matcher->name, matcher->values.items[i]);
        struct slice *value = map_add(&tags, buffer_slice(&tag), sizeof *value);
        *value = matcher->values.items[i];
    }
    buffer_free(&tag);
    return tags;
}

static size_t count_candidates(struct db *db, const struct matcher *matcher) {
    struct map tags = tags_of(matcher);
    size_t count = db_count_tagged(db, &tags);
    map_clear(&tags, NULL);
    return count;
}

static const struct matcher *rarest_matcher(struct db *db, const label_filter *filter) {
    const struct matcher *rarest = NULL;
    size_t fewest = SIZE_MAX;
    for (size_t i = 0; i < filter->count; i++) {
        const struct matcher *matcher = &filter->items[i];
        if (!matcher_is_positive(matcher)) continue;
        bool has_rivals = rarest || i + 1 < filter->count;
        size_t count = has_rivals ? count_candidates(db, matcher) : 0;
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
    series_selection found;
};

static void consider(const struct entry *entry, const void *value, void *context) {
    struct search *search = context;
    if (entry_type(entry) != series_type.id) return;
    const struct labels *labels = ((const struct series_body *)entry_value(entry)->body)->labels;
    /* A series that repeats a label may be visited for several values, but is taken for one. */
    if (slice_equal(matcher_first_value(search->matcher, labels), *(const struct slice *)value) &&
        label_filter_accepts(search->filter, labels))
        VECTOR_PUSH(&search->found, entry);
}

series_selection select_series(struct db *db, const label_filter *filter) {
    struct search search = {filter, rarest_matcher(db, filter)};
    struct map tags = tags_of(search.matcher);
    db_each_tagged(db, &tags, consider, &search);
    map_clear(&tags, NULL);
    return search.found;
}
