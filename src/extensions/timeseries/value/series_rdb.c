/*   | key | retention | chunk size | encoding | last time | last value | count of samples |
 *   | duplicate policy | has source | source | ignored time | ignored difference |
 *   | labels | rules | chunks |
 *
 * Each of the last three is a count and its items. An uncompressed chunk is its first time, its
 * count, its size, and a string of times and values of 8 bytes each. See gorilla.h for the other
 * kind. Chunks are cut anew for a file, so the same samples always give the same record. */
#include "extensions/timeseries/value/series_rdb.h"

#include "extensions/timeseries/value/defaults.h"
#include "extensions/timeseries/value/gorilla.h"
#include "extensions/timeseries/value/rule_rdb.h"
#include "memory/text_arena.h"
#include "text/words.h"

enum { WORD_SIZE = 8, PLAIN_SAMPLE_SIZE = 2 * WORD_SIZE };

/* Writing */

struct chunk_writer {
    struct rdb_out *out;
    bool is_compressed;
    struct gorilla_chunk chunk; /* An uncompressed one uses only the count and the first time. */
};

static void append_word(struct buffer *bytes, uint64_t word) {
    little_endian_store(buffer_reserve(bytes, WORD_SIZE), WORD_SIZE, word);
    bytes->size += WORD_SIZE;
}

static void append_plain(struct gorilla_chunk *chunk, struct sample sample) {
    if (chunk->header.count++ == 0) chunk->header.first_time = (uint64_t)sample.time;
    append_word(&chunk->bytes, (uint64_t)sample.time);
    append_word(&chunk->bytes, bits_of_double(sample.value));
}

/* The module reads whole words, and starts another chunk when it finds the last one full. */
static void put_chunk(struct chunk_writer *writer) {
    struct buffer *bytes = &writer->chunk.bytes;
    size_t least = MAX(bytes->size + (writer->is_compressed ? WORD_SIZE : 0), SMALLEST_CHUNK_SIZE);
    while (bytes->size < least || bytes->size % WORD_SIZE) buffer_append_byte(bytes, 0);

    const struct gorilla_header *header = &writer->chunk.header;
    const uint64_t plain[] = {header->first_time, header->count, bytes->size};
    const uint64_t compressed[] = {bytes->size,         header->count,      header->bit_count,
                                   header->first_value, header->first_time, header->last_time,
                                   header->last_step,   header->last_value, header->leading,
                                   header->trailing};
    for (size_t i = 0; i < (writer->is_compressed ? COUNT_OF(compressed) : COUNT_OF(plain)); i++)
        rdb_put_module_unsigned(writer->out, writer->is_compressed ? compressed[i] : plain[i]);
    rdb_put_module_string(writer->out, buffer_slice(bytes));
    gorilla_empty(&writer->chunk);
}

/* The count of chunks comes first, so each gets as many samples as should about fill it. */
static void put_chunks(struct rdb_out *out, const struct series_body *series, size_t count) {
    struct chunk_writer writer = {out, series->options.encoding == SERIES_COMPRESSED};
    size_t most =
        series->options.chunk_size / (writer.is_compressed ? WORD_SIZE : PLAIN_SAMPLE_SIZE);
    rdb_put_module_unsigned(out, count ? (count - 1) / most + 1 : 1);
    gorilla_empty(&writer.chunk);
    struct time_span span = series_retained(series).span;
    struct sample_batch batch;
    while (timeline_read(&series->timeline, &span, false, &batch))
        for (size_t i = 0; i < batch.count; i++) {
            if (writer.chunk.header.count == most) put_chunk(&writer);
            (writer.is_compressed ? gorilla_append : append_plain)(&writer.chunk, batch.samples[i]);
        }
    put_chunk(&writer);
    buffer_free(&writer.chunk.bytes);
}

static void put_labels(struct rdb_out *out, const struct labels *labels) {
    rdb_put_module_unsigned(out, labels_count(labels));
    for (struct label label = {0}; labels_next(labels, &label);) {
        rdb_put_module_string(out, label.name);
        rdb_put_module_string(out, label.value);
    }
}

/* A payload may be restored under any name, so it has no links. */
static void put(struct rdb_out *out, const struct rdb_key *key, const struct slice *name) {
    const struct series_body *series = key->value.body;
    const struct series_options *options = &series->options;
    struct slice source = out->omits_links ? (struct slice){0} : series_source(series);
    size_t count = series_sample_count(series),
           rule_count = out->omits_links ? 0 : series_rule_count(series);

    rdb_put_module_start(out, key, name);
    rdb_put_module_string(out, key->key.data ? key->key : S(""));
    rdb_put_module_unsigned(out, (uint64_t)options->retention);
    rdb_put_module_unsigned(out, options->chunk_size);
    rdb_put_module_unsigned(out, options->encoding);
    rdb_put_module_unsigned(out, (uint64_t)series->timeline.last.time);
    rdb_put_module_double(out, series->timeline.last.value);
    rdb_put_module_unsigned(out, count);
    rdb_put_module_unsigned(out, options->duplicate_policy);
    rdb_put_module_unsigned(out, source.data != NULL);
    if (source.data) rdb_put_module_string(out, source);
    rdb_put_module_unsigned(out, (uint64_t)options->ignored_time);
    rdb_put_module_double(out, options->ignored_difference);
    put_labels(out, series->labels);
    rdb_put_module_unsigned(out, rule_count);
    for (size_t i = 0; i < rule_count; i++) rule_put(out, &series->links->rules[i]);
    put_chunks(out, series, count);
    rdb_put_module_end(out);
}

/* Reading */

static bool load_sample(struct sample sample, void *context) {
    struct series_body *series = context;
    return sample.time >= 0 && timeline_ends_before(&series->timeline, sample.time) &&
           series_put(series, sample, DUPLICATE_BLOCK) == PUT_DONE;
}

static void get_plain_chunk(struct rdb_in *in, struct series_body *series) {
    rdb_get_module_unsigned(in); /* The first time. */
    uint64_t count = rdb_get_module_unsigned(in);
    rdb_get_module_unsigned(in); /* The size. */
    struct slice bytes = rdb_get_module_string(in, &in->scratch[0]);
    series_check(in, count <= bytes.size / PLAIN_SAMPLE_SIZE);
    for (const char *at = bytes.data; rdb_ok(in) && count > 0; count--, at += PLAIN_SAMPLE_SIZE) {
        struct sample sample = {(int64_t)little_endian_load(at, WORD_SIZE),
                                double_of_bits(little_endian_load(at + WORD_SIZE, WORD_SIZE))};
        series_check(in, load_sample(sample, series));
    }
}

static void get_compressed_chunk(struct rdb_in *in, struct series_body *series) {
    struct gorilla_header header;
    uint64_t size;
    uint64_t *const fields[] = {&size,
                                &header.count,
                                &header.bit_count,
                                &header.first_value,
                                &header.first_time,
                                &header.last_time,
                                &header.last_step,
                                &header.last_value,
                                &header.leading,
                                &header.trailing};
    for (size_t i = 0; i < COUNT_OF(fields); i++) *fields[i] = rdb_get_module_unsigned(in);
    struct slice bytes = rdb_get_module_string(in, &in->scratch[0]);
    series_check(in, rdb_ok(in) && gorilla_read(&header, bytes, load_sample, series));
}

/* The first versions have no chunks. */
static void get_bare_sample(struct rdb_in *in, struct series_body *series) {
    struct sample sample = {.time = series_get_time(in)};
    sample.value = rdb_get_module_double(in);
    series_check(in, rdb_ok(in) && load_sample(sample, series));
}

static void get_samples(struct rdb_in *in, struct series_body *series) {
    for (uint64_t left = rdb_get_module_unsigned(in); left > 0 && rdb_ok(in); left--) {
        if (in->module_version < SINCE_CHUNKS)
            get_bare_sample(in, series);
        else if (series->options.encoding == SERIES_COMPRESSED)
            get_compressed_chunk(in, series);
        else
            get_plain_chunk(in, series);
    }
}

static void get_labels(struct rdb_in *in, struct series_body *series) {
    const char *const too_many = "a time series has too many labels, or too long";
    uint64_t pairs = rdb_get_module_unsigned(in);
    rdb_check(in, pairs <= MOST_LABELS, too_many);
    struct text_arena arena = {0};
    slice_vector words = {0};
    for (size_t size = 0; words.count < 2 * pairs && rdb_ok(in);) {
        struct slice word = rdb_get_module_string(in, &in->scratch[0]);
        if (rdb_check(in, (size += word.size) <= MOST_LABEL_BYTES, too_many))
            VECTOR_PUSH(&words, word.size ? text_arena_copy(&arena, word) : S(""));
    }
    if (rdb_ok(in)) series->labels = labels_create(words.items, pairs);
    VECTOR_FREE(&words);
    text_arena_free(&arena);
}

static void get_rules(struct rdb_in *in, struct series_body *series) {
    uint64_t count = rdb_get_module_unsigned(in);
    rdb_check(in, count <= MOST_RULES, "a time series has too many rules");
    rdb_check(in, count == 0 || in->module_version >= SINCE_ENCODING,
              "a time series has rules from RedisTimeSeries 1.0, which cannot be read");
    for (; count > 0 && rdb_ok(in); count--) {
        struct rule rule = rule_get(in);
        if (rdb_ok(in)) series_add_rule(series, &rule);
    }
}

/* Older versions allowed other sizes of chunk, and the first ones counted samples and not bytes. */
static uint32_t get_chunk_size(struct rdb_in *in) {
    uint64_t size = rdb_get_module_unsigned(in);
    if (in->module_version < SINCE_CHUNKS) size = MIN(size, UINT32_MAX) * PLAIN_SAMPLE_SIZE;
    return (uint32_t)MAX(MIN(size, LARGEST_CHUNK_SIZE), SMALLEST_CHUNK_SIZE) / 8 * 8;
}

static void get_header(struct rdb_in *in, struct series_body *series) {
    struct series_options *options = &series->options;
    int version = in->module_version;
    rdb_get_module_string(in, &in->scratch[0]); /* The key. */
    options->retention = series_get_time(in);
    options->chunk_size = get_chunk_size(in);
    if (version >= SINCE_ENCODING && rdb_get_module_unsigned(in) & SERIES_UNCOMPRESSED)
        options->encoding = SERIES_UNCOMPRESSED;
    if (version < SINCE_CHUNKS) return;

    /* The chunks tell the last sample and the count again. */
    rdb_get_module_unsigned(in);
    rdb_get_module_double(in);
    rdb_get_module_unsigned(in);
    uint64_t policy = version >= SINCE_DUPLICATE_POLICY ? rdb_get_module_unsigned(in) : 0;
    if (series_check(in, policy <= DUPLICATE_SUM) && policy)
        options->duplicate_policy = (uint8_t)policy;
    if (rdb_get_module_unsigned(in))
        series_set_source(series, rdb_get_module_string(in, &in->scratch[0]));
    if (version < SINCE_IGNORE) return;
    options->ignored_time = series_get_time(in);
    options->ignored_difference = rdb_get_module_double(in);
    series_check(in, options->ignored_difference >= 0);
}

static void get(struct rdb_in *in, enum rdb_code code, struct rdb_key *key) {
    struct series_options options = {.encoding = SERIES_COMPRESSED,
                                     .duplicate_policy = series_default_options().duplicate_policy};
    struct series_body *series = key->value.body = series_create(options, NULL);
    get_header(in, series);
    get_labels(in, series);
    get_rules(in, series);
    get_samples(in, series);
    rdb_get_module_end(in);
}

const struct rdb_codec series_codec = {RDB_CODE_BIT(RDB_MODULE), SERIES_VERSION, put, get,
                                       .other_versions = RDB_VERSION_BIT(SERIES_VERSION) - 1};
