#include "all_types.h"
#include "check.h"
#include "extensions/timeseries/query/range.h"
#include "extensions/timeseries/series_type.h"
#include "extensions/timeseries/value/defaults.h"
#include "formats/rdb/rdb.h"

/* The model has a slot for each time. */
enum { TIMES = 2400 };

struct model {
    bool has[TIMES];
    double values[TIMES];
};

static bool is_same(double a, double b) { return bits_of_double(a) == bits_of_double(b); }

static bool is_near(double a, double b) {
    return (isnan(a) && isnan(b)) || fabs(a - b) <= 1e-6 * (1 + fabs(b));
}

static int64_t random_time(struct rng *rng, int64_t limit) {
    return (int64_t)rng_below(rng, (uint64_t)limit);
}

static double wild_value(struct rng *rng, unsigned kind) {
    static const double odd[] = {NAN, -0.0, INFINITY, -INFINITY, 5e-324, 0x1p62, -0x1p63, 1e22};
    double whole = (double)rng_below(rng, 2000) - 1000;
    switch (kind % 6) {
    case 0: return whole;
    case 1: return whole / scale_factors[rng_below(rng, MOST_DECIMALS + 1)];
    case 2: return (float)(whole / 7);
    case 3: return double_of_bits(rng_next(rng));
    case 4: return odd[rng_below(rng, COUNT_OF(odd))];
    default: return whole / 100;
    }
}

static void free_series(struct series_body *series) { series_ops.free((union value){series}); }

/* Compression */

static void test_every_bit_of_a_sample_comes_back(void **state) {
    struct rng rng = seeded_rng();
    for (unsigned round = 0; round < 200; round++) {
        struct sample samples[CHUNK_SAMPLES], read[CHUNK_SAMPLES];
        unsigned char bytes[CHUNK_SAMPLES * LONGEST_PREDICTED_SAMPLE + BIT_STREAM_PADDING] = {0};
        struct bit_stream out = {bytes};
        struct predictor predictor = FRESH_PREDICTOR;
        int64_t time = round % 2 ? 0 : INT64_MAX / 2;
        for (size_t i = 0; i < CHUNK_SAMPLES; i++) {
            time += 1 + (int64_t)(rng_next(&rng) >> (round % 3 ? 12 + rng_below(&rng, 52) : 63));
            unsigned kind = rng_below(&rng, 10) < round % 7 ? (unsigned)rng_next(&rng) : round;
            size_t start = out.position;
            predictor_write(&predictor, &out,
                            samples[i] = (struct sample){time, wild_value(&rng, kind)});
            CHECK(out.position - start <= (size_t)8 * LONGEST_PREDICTED_SAMPLE);
        }
        CHECK(predictor_read(bytes, CHUNK_SAMPLES, INT64_MAX, read) == CHUNK_SAMPLES);
        for (size_t i = 0; i < CHUNK_SAMPLES; i++)
            CHECK(read[i].time == samples[i].time && is_same(read[i].value, samples[i].value));
    }
}

static void test_usual_series_take_under_two_bytes_a_sample(void **state) {
    enum {
        GAUGE,
        JITTERY_GAUGE,
        GAUGE_WITH_NANS,
        BYTE_COUNTER,
        SUM_OF_TENTHS,
        KINDS,
        COUNT = 10000
    };
    struct rng rng = seeded_rng();
    for (int kind = 0; kind < KINDS; kind++) {
        struct series_body *series = series_create(series_default_options(), NULL);
        double cents = 2137, total = 0;
        for (int64_t i = 0; i < COUNT; i++) {
            cents += (double)rng_below(&rng, 21) - 10;
            total += kind == SUM_OF_TENTHS ? 0.1 : 1e6 + (double)rng_below(&rng, 500);
            struct sample sample = {1700000000000 + i * 1000,
                                    kind < BYTE_COUNTER ? cents / 100 : total};
            if (kind == JITTERY_GAUGE) sample.time += random_time(&rng, 10);
            if (kind == GAUGE_WITH_NANS && rng_below(&rng, 100) == 0) sample.value = NAN;
            CHECK(series_put(series, sample, DUPLICATE_BLOCK) == PUT_DONE);
        }
        print_message("kind %d: %zu bytes\n", kind, series_memory(series));
        CHECK(series_memory(series) < (size_t)2 * COUNT);
        free_series(series);
    }
}

/* Editing */

static int64_t last_time_of(const struct model *model) {
    int64_t time = TIMES - 1;
    while (time >= 0 && !model->has[time]) time--;
    return time;
}

static size_t delete_from(struct model *model, struct time_span span) {
    size_t count = 0;
    for (int64_t time = MAX(span.from, 0); time <= MIN(span.to, TIMES - 1); time++) {
        count += model->has[time];
        model->has[time] = false;
    }
    return count;
}

static void check_span(const struct series_body *series, const struct model *model,
                       struct time_span span, bool backward) {
    int64_t step = backward ? -1 : 1, time = backward ? span.to : span.from;
    struct time_span unread = time_span_overlap(span, series_retained(series).span);
    struct sample_batch batch;
    while (timeline_read(&series->timeline, &unread, backward, &batch))
        for (size_t i = 0; i < batch.count; i++, time += step) {
            while (time_span_has(span, time) && !model->has[time]) time += step;
            CHECK(time_span_has(span, time) && batch.samples[i].time == time);
            CHECK(is_same(batch.samples[i].value, model->values[time]));
        }
    for (; time_span_has(span, time); time += step) CHECK(!model->has[time]);
}

static void check_whole(const struct series_body *series, const struct model *model) {
    check_span(series, model, (struct time_span){0, TIMES - 1}, false);
    size_t count = 0;
    for (size_t time = 0; time < TIMES; time++) count += model->has[time];
    CHECK(series_sample_count(series) == count && id_map_is_valid(&series->timeline.sealed));
    CHECK(series->timeline.last.time == MAX(last_time_of(model), 0));
}

static struct time_span random_span(struct rng *rng, int64_t limit) {
    int64_t from = random_time(rng, limit),
            to = from + (random_time(rng, limit) >> rng_below(rng, 9));
    return (struct time_span){from, MIN(to, limit - 1)};
}

static struct series_body *through_a_file(struct series_body *series) {
    struct rdb_out out = {0};
    rdb_write_header(&out.bytes, 9);
    rdb_write_key(&out, &(struct rdb_key){S("k"), series_type.id, {series}});
    struct rdb_reader *reader = rdb_reader_of(buffer_slice(&out.bytes));
    struct rdb_record record;
    CHECK(rdb_read(reader, &record) == RDB_RECORD_KEY);
    rdb_reader_close(reader);
    buffer_free(&out.bytes);
    free_series(series);
    return record.key.value.body;
}

static void put_in_both(struct series_body *series, struct model *model, struct sample sample) {
    int64_t retention = series->options.retention;
    bool is_too_old = retention && sample.time < last_time_of(model) - retention;
    CHECK(series_put(series, sample, NO_DUPLICATE_POLICY) == (is_too_old ? PUT_TOO_OLD : PUT_DONE));
    if (is_too_old) return;
    model->has[sample.time] = true;
    model->values[sample.time] = sample.value;
}

static void edit_at_random(struct rng *rng, struct series_body *series, struct model *model) {
    struct time_span span = random_span(rng, TIMES);
    struct series_options options = series->options;
    switch (rng_below(rng, 12)) {
    case 0: span.to = TIMES - 1; /* Fall through. */
    case 1: CHECK(series_delete(series, span) == delete_from(model, span)); break;
    case 2:
        options.retention = rng_below(rng, 3) ? 0 : 1 + random_time(rng, TIMES);
        options.encoding = SERIES_UNCOMPRESSED + rng_below(rng, 2);
        options.chunk_size = SMALLEST_CHUNK_SIZE << rng_below(rng, 8);
        series_set_options(series, options);
        break;
    case 3:
    case 4:
        for (int64_t time = last_time_of(model) + 1; time < span.to; time += 1 + (time % 9 == 0)) {
            struct sample sample = {time, wild_value(rng, (unsigned)span.to)};
            CHECK(series_put(series, sample, DUPLICATE_BLOCK) == PUT_DONE);
            model->has[time] = true;
            model->values[time] = sample.value;
        }
        break;
    default: put_in_both(series, model, (struct sample){span.from, wild_value(rng, rng_next(rng))});
    }
    if (series->options.retention)
        delete_from(model,
                    (struct time_span){0, last_time_of(model) - series->options.retention - 1});
}

static void test_edits_twins_copies_and_files_follow_a_model(void **state) {
    struct rng rng = seeded_rng();
    static struct model model, then;
    union value value = {series_create(series_default_options(), NULL)}, twin = {0};
    for (int step = 0; step < 1500; step++) {
        edit_at_random(&rng, value.body, &model);
        check_span(value.body, &model, random_span(&rng, TIMES), step % 2);
        if (step % 10) continue;
        check_whole(value.body, &model);
        if (twin.body) {
            check_whole(twin.body, &then);
            series_ops.free(twin);
        }
        for (struct value_cursor cursor = {0}; series_ops.compact(&value, &cursor);) continue;
        twin = step % 20 ? series_ops.twin(value) : series_ops.copy(value);
        then = model;
        if (step % 70 == 0) value.body = through_a_file(value.body);
    }
    series_ops.free(value);
    check_whole(twin.body, &then);
    series_ops.free(twin);
}

static void test_expired_chunks_are_freed(void **state) {
    struct series_options options = series_default_options();
    options.retention = 5000;
    struct series_body *series = series_create(options, NULL);
    for (int64_t time = 0; time < 50000; time++)
        series_put(series, (struct sample){time, 1}, DUPLICATE_BLOCK);
    CHECK(series_sample_count(series) == 5001 && series->timeline.count <= 5001 + CHUNK_SAMPLES);
    size_t chunks = timeline_chunk_count(&series->timeline);
    CHECK(series_delete(series, (struct time_span){0, series->timeline.oldest_chunk_end}) > 0);
    CHECK(timeline_chunk_count(&series->timeline) == chunks - 1);
    series_put(series, (struct sample){INT64_MAX, 1}, DUPLICATE_BLOCK);
    CHECK(series_sample_count(series) == 1 && timeline_chunk_count(&series->timeline) == 1);
    free_series(series);
}

/* Aggregates, by their definitions */

enum { SHORT_TIMES = 120 };

static bool has_number(const struct model *model, int64_t time) {
    return model->has[time] && !isnan(model->values[time]);
}

/* On straight lines between the numbers, or NaN outside them. */
static double height_at(const struct model *model, int64_t time) {
    int64_t left = MIN(time, SHORT_TIMES), right = time;
    while (left >= 0 && !has_number(model, left)) left--;
    while (right < SHORT_TIMES && !has_number(model, right)) right++;
    if (left < 0 || right >= SHORT_TIMES) return NAN;
    double share = left == right ? 0 : (double)(time - left) / (double)(right - left);
    return model->values[left] * (1 - share) + model->values[right] * share;
}

static double twa_of(const struct model *model, int64_t from, int64_t to) {
    double area = 0, width = 0, lone = NAN;
    for (int64_t time = from; time <= to; time++) {
        double height = height_at(model, time), next = time < to ? height_at(model, time + 1) : NAN;
        if (!isnan(height)) lone = height;
        if (isnan(height + next)) continue;
        area += (height + next) / 2;
        width++;
    }
    return width ? area / width : lone;
}

/* Returns whether the bucket has a sample for the aggregator. */
static bool aggregate_of(const struct model *model, enum aggregator kind, struct time_span bucket,
                         struct time_span span, double *result) {
    double count = 0, nans = 0, sum = 0, squares = 0, min = NAN, max = NAN, first = NAN, last = NAN;
    struct time_span taken = time_span_overlap(bucket, span);
    for (int64_t time = taken.from; time <= taken.to; time++) {
        double value = model->values[time];
        nans += model->has[time] && isnan(value);
        if (!has_number(model, time)) continue;
        if (count++ == 0) first = value;
        sum += last = value;
        squares += value * value;
        min = fmin(min, value);
        max = fmax(max, value);
    }
    for (int64_t time = taken.from; isnan(last) && time-- > 0;)
        if (has_number(model, time)) last = model->values[time];
    double spread = count ? fmax(squares - sum * sum / count, 0) : NAN, less = fmax(count - 1, 1);
    const double results[] = {0,
                              min,
                              max,
                              sum,
                              sum / count,
                              count,
                              first,
                              last,
                              max - min,
                              sqrt(spread / count),
                              sqrt(spread / less),
                              spread / count,
                              spread / less,
                              0,
                              nans,
                              count + nans};
    *result = kind == AGGREGATE_TWA ? twa_of(model, taken.from, MIN(bucket.to + 1, span.to))
                                    : results[kind];
    return kind == AGGREGATE_COUNT_NAN ? nans : kind == AGGREGATE_COUNT_ALL ? count + nans : count;
}

static struct bucketing random_bucketing(struct rng *rng) {
    return (struct bucketing){1 + random_time(rng, 20), random_time(rng, 50)};
}

static void check_query(const struct range_query *query, const struct series_body *series,
                        const struct model *model) {
    sample_vector rows = range_answer(query, &(struct range_source){series_retained(series)});
    size_t seen = 0;
    for (struct time_span rest = query->span; !time_span_is_empty(rest);) {
        struct time_span bucket =
            bucket_at(query->bucketing, query->is_backward ? rest.to : rest.from);
        rest =
            time_span_past(rest, query->is_backward ? bucket.from : bucket.to, query->is_backward);
        double expected;
        bool is_needed = aggregate_of(model, query->aggregators[0], bucket, query->span, &expected);
        bool is_there = seen < rows.count && rows.items[seen].time == bucket_time(bucket);
        CHECK(is_there == is_needed || (is_there && query->fills_empty_buckets));
        /* Where the first number is at an empty bucket's end, the model wrongly gives it a twa. */
        bool is_comparable = is_needed || query->aggregators[0] != AGGREGATE_TWA ||
                             !isnan(height_at(model, MAX(bucket.from, query->span.from)));
        if (is_there && is_comparable) CHECK(is_near(rows.items[seen].value, expected));
        seen += is_there;
    }
    CHECK(seen == rows.count);
    VECTOR_FREE(&rows);
}

static double small_value(struct rng *rng, bool may_be_nan) {
    return may_be_nan && rng_below(rng, 4) == 0 ? NAN : (double)rng_below(rng, 100) / 4;
}

static void test_ranges_give_each_aggregate(void **state) {
    struct rng rng = seeded_rng();
    for (int round = 0; round < 40; round++) {
        static struct model model;
        delete_from(&model, ALL_TIME);
        struct series_body *series = series_create(series_default_options(), NULL);
        for (int i = 0; i < 2 * round; i++)
            put_in_both(series, &model,
                        (struct sample){random_time(&rng, SHORT_TIMES), small_value(&rng, true)});
        for (int i = 0; i < 4 * (AGGREGATOR_LIMIT - 1); i++) {
            struct range_query query = {
                .span = {random_time(&rng, 60), random_time(&rng, 100) + 30},
                .is_backward = i & 1,
                .fills_empty_buckets = i & 2,
                .most_rows = UINT64_MAX,
                .aggregator_count = 1,
                .aggregators = {AGGREGATE_MIN + i / 4},
                .bucketing = random_bucketing(&rng)};
            check_query(&query, series, &model);
        }
        free_series(series);
    }
}

/* Rules */

static void apply(struct model *destination, const struct revision *revision) {
    delete_from(destination, revision->cleared);
    for (size_t i = 0; i < revision->count; i++) {
        const struct revised_bucket *bucket = &revision->buckets[i];
        if (bucket->action != BUCKET_UPDATE)
            destination->has[bucket->sample.time] = bucket->action == BUCKET_PUT;
        destination->values[bucket->sample.time] = bucket->sample.value;
    }
}

static void change_source(struct rng *rng, struct series_body *series, struct model *source,
                          struct model *destination) {
    struct rule *rule = series->links->rules;
    int64_t last = last_time_of(source), choice = random_time(rng, 10);
    struct revision revision = {NO_TIME};
    if (choice == 0) {
        struct time_span span =
            time_span_overlap(random_span(rng, SHORT_TIMES), (struct time_span){0, last});
        series_delete(series, span);
        if (delete_from(source, span)) revision = rule_revise(rule, series_retained(series), span);
    } else {
        int64_t time =
            choice < 3 ? random_time(rng, last + 2) : MAX(last, 0) + random_time(rng, choice);
        /* A bucket that a NaN closes cannot know where the curve goes next. */
        struct sample sample = {MIN(time, SHORT_TIMES - 1),
                                small_value(rng, rule->aggregator != AGGREGATE_TWA)};
        put_in_both(series, source, sample);
        if (sample.time > last)
            revision.count = rule_append(rule, sample, last, &revision.buckets[0].sample);
        else if (sample.time < last || !rule_try_rewind(rule, series_retained(series)))
            revision = rule_revise(rule, series_retained(series),
                                   (struct time_span){sample.time, sample.time});
    }
    apply(destination, &revision);
}

static void check_rule(const struct rule *rule, const struct model *source,
                       const struct model *destination) {
    int64_t last = last_time_of(source);
    for (struct time_span bucket = NO_TIME; bucket.to + 1 < SHORT_TIMES;) {
        bucket = bucket_at(rule->bucketing, bucket.to + 1);
        double expected;
        bool is_needed = aggregate_of(source, rule->aggregator, bucket, ALL_TIME, &expected);
        struct sample kept = {bucket_time(bucket), destination->values[bucket_time(bucket)]};
        CHECK(destination->has[kept.time] == (is_needed && bucket.to < last));
        if (time_span_has(bucket, last)) CHECK(rule_latest(rule, &kept) == is_needed);
        CHECK(!is_needed || (kept.time == bucket_time(bucket) && is_near(kept.value, expected)));
    }
}

static void test_rules_keep_up_with_any_change(void **state) {
    struct rng rng = seeded_rng();
    for (int round = 0; round < 4 * (AGGREGATOR_LIMIT - 1); round++) {
        static struct model source, destination;
        delete_from(&source, ALL_TIME);
        delete_from(&destination, ALL_TIME);
        struct series_body *series = series_create(series_default_options(), NULL);
        struct rule rule = rule_create(S("d"), AGGREGATE_MIN + round / 4, random_bucketing(&rng));
        series_add_rule(series, &rule);
        for (int step = 0; step < 100; step++) {
            change_source(&rng, series, &source, &destination);
            if (step % 7 == 0) series = through_a_file(series);
            check_rule(series->links->rules, &source, &destination);
        }
        free_series(series);
    }
}

/* Text */

static void test_values_are_spelled_so_that_they_read_back(void **state) {
    struct rng rng = seeded_rng();
    char text[DOUBLE_TEXT_LIMIT];
    for (unsigned i = 0; i < 30000; i++) {
        double value = wild_value(&rng, i), read;
        if (!isfinite(value)) continue;
        CHECK(sample_parse_value(sample_format_value(text, value), &read) && is_same(read, value));
    }
    CHECK_SLICE(sample_format_value(text, -0.0125), "-1.25E-2");
    CHECK_SLICE(sample_format_value(text, 1e15), "1000000000000000");
    CHECK_SLICE(sample_format_value(text, 1.5e16), "1.5E16");
    const char *const refused[] = {"", "-", "1.", "-.5", "01", "1e", "1e+", "1.e2", "0x1", "--nan"};
    for (size_t i = 0; i < COUNT_OF(refused); i++)
        CHECK(!sample_parse_value(slice_of(refused[i]), &(double){0}));
}

static void test_times_parse_as_any_integer(void **state) {
    struct rng rng = seeded_rng();
    for (int i = 0; i < 50000; i++) {
        char digits[INT_TEXT_LIMIT];
        struct slice text = number_format_uint(digits, rng_next(&rng) >> rng_below(&rng, 64));
        if (i % 2) digits[rng_below(&rng, text.size)] = (char)rng_next(&rng);
        int64_t time, expected;
        bool is_valid = number_parse_int(text, &expected);
        CHECK(sample_parse_time(text, &time) == is_valid && (!is_valid || time == expected));
    }
}

RUN_TESTS(TEST(test_times_parse_as_any_integer), TEST(test_every_bit_of_a_sample_comes_back),
          TEST(test_usual_series_take_under_two_bytes_a_sample),
          TEST(test_edits_twins_copies_and_files_follow_a_model),
          TEST(test_expired_chunks_are_freed), TEST(test_ranges_give_each_aggregate),
          TEST(test_rules_keep_up_with_any_change),
          TEST(test_values_are_spelled_so_that_they_read_back))
