/* An input is a version and then the fields of a time series in an RDB file. What loads must
 * survive saving unchanged, and take more samples. The same bytes are also tried as a value and as
 * a matcher. */
#include "catalog/catalog.h"
#include "extensions/timeseries/query/label_filter.h"
#include "extensions/timeseries/series_type.h"
#include "extensions/timeseries/value/series_rdb.h"
#include "fuzz.h"

static struct rdb_key load(struct slice fields, int version) {
    struct rdb_key key = {S("k"), series_type.id};
    struct rdb_in in = rdb_in_of_bytes(fields);
    in.module_version = version;
    series_codec.get(&in, RDB_MODULE, &key);
    if (!rdb_ok(&in)) {
        series_ops.free(key.value);
        key.value.body = NULL;
    }
    rdb_in_free(&in);
    return key;
}

static struct buffer save(const struct rdb_key *key) {
    enum { TYPE_NAME_AND_ID_SIZE = 1 + 2 + 9 };
    struct rdb_out out = {0};
    series_codec.put(&out, key, &key->key);
    buffer_drop_front(&out.bytes, TYPE_NAME_AND_ID_SIZE);
    return out.bytes;
}

static void require_saving_keeps(const struct rdb_key *key) {
    struct buffer saved = save(key);
    struct rdb_key again = load(buffer_slice(&saved), series_codec.module_version);
    REQUIRE(again.value.body);
    struct buffer saved_again = save(&again);
    REQUIRE(slice_equal(buffer_slice(&saved), buffer_slice(&saved_again)));
    series_ops.free(again.value);
    buffer_free(&saved);
    buffer_free(&saved_again);
}

static void use(struct series_body *series) {
    int64_t last = series->timeline.count ? series->timeline.last.time : -1;
    struct sample next = {time_after(MAX(last, 0), 7), 1.5}, closed;
    struct time_span early = {next.time / 2, next.time / 2};
    REQUIRE(series_put(series, next, DUPLICATE_LAST) == PUT_DONE);
    for (size_t i = 0; i < series_rule_count(series) && next.time > last; i++) {
        struct rule *rule = &series->links->rules[i];
        rule_append(rule, next, last, &closed);
        rule_revise(rule, series_retained(series), early);
    }
    series_delete(series, early);
}

static void test_text(struct slice text) {
    double value, again;
    if (sample_parse_value(text, &value) && !isnan(value)) {
        char spelled[DOUBLE_TEXT_LIMIT];
        REQUIRE(sample_parse_value(sample_format_value(spelled, value), &again));
        REQUIRE(bits_of_double(again) == bits_of_double(value));
    }
    label_filter filter = {0};
    if (label_filter_add(&filter, text) && filter.items->values.count) {
        struct labels *labels =
            labels_create((struct slice[]){filter.items->name, filter.items->values.items[0]}, 1);
        REQUIRE(label_filter_accepts(&filter, labels) == filter.items->is_wanted);
        labels_release(labels);
    }
    label_filter_free(&filter);
}

static void test(struct slice input) {
    test_text(input);
    int version = take_byte(&input) % (series_codec.module_version + 1);
    struct rdb_key key = load(input, version);
    if (!key.value.body) return;
    require_saving_keeps(&key);
    use(key.value.body);
    require_saving_keeps(&key);
    series_ops.free(key.value);
}

FUZZ(catalog_add_types, test)
