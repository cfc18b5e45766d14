#include "extensions/timeseries/creation.h"

#include "extensions/timeseries/links.h"
#include "extensions/timeseries/value/defaults.h"
#include "store/changelog/effects.h"
#include "store/keyspace/lock_rules.h"
#include "text/words.h"

/* Options. Each parser is given the words after its name, and returns NULL or an error. */

typedef const char *option_parser(const struct slice *words, size_t count,
                                  struct series_options *options);

static const char too_few_words[] = "";

/* Names are numbered from 1. */
static uint8_t number_of(struct slice word, const char *const *names) {
    for (uint8_t i = 0; names[i]; i++)
        if (slice_is(word, names[i])) return i + 1;
    return 0;
}

static const char *parse_retention(const struct slice *words, size_t count,
                                   struct series_options *options) {
    if (count < 1 || !number_parse_int(words[0], &options->retention))
        return TSDB_ERROR("Couldn't parse RETENTION");
    return options->retention < 0 ? "TSDB: Couldn't parse RETENTION" : NULL;
}

static const char *parse_chunk_size(const struct slice *words, size_t count,
                                    struct series_options *options) {
    int64_t size;
    if (count < 1 || !number_parse_int(words[0], &size))
        return TSDB_ERROR("Couldn't parse CHUNK_SIZE");
    if (!series_chunk_size_is_valid(size))
        return TSDB_ERROR("CHUNK_SIZE value must be a multiple of 8 in the range [48 .. 1048576]");
    options->chunk_size = (uint32_t)size;
    return NULL;
}

static const char *parse_uncompressed(const struct slice *words, size_t count,
                                      struct series_options *options) {
    options->encoding = SERIES_UNCOMPRESSED;
    return NULL;
}

static const char *parse_encoding(const struct slice *words, size_t count,
                                  struct series_options *options) {
    if (count < 1) return too_few_words;
    options->encoding = number_of(words[0], series_encoding_names);
    return options->encoding ? NULL : TSDB_ERROR("unknown ENCODING parameter");
}

static const char *parse_policy(const struct slice *words, size_t count,
                                struct series_options *options) {
    if (count < 1) return TSDB_ERROR("Couldn't parse DUPLICATE_POLICY");
    options->duplicate_policy = number_of(words[0], duplicate_policy_names);
    return options->duplicate_policy ? NULL : TSDB_ERROR("Unknown DUPLICATE_POLICY");
}

static const char *parse_ignore(const struct slice *words, size_t count,
                                struct series_options *options) {
    if (count < 2 || !number_parse_int(words[0], &options->ignored_time) ||
        !number_parse_double(words[1], &options->ignored_difference))
        return TSDB_ERROR("Couldn't parse IGNORE");
    bool is_negative = options->ignored_time < 0 || options->ignored_difference < 0;
    return is_negative ? TSDB_ERROR("IGNORE arguments cannot be negative") : NULL;
}

size_t args_find_series_option(const struct args *args, const char *name) {
    for (size_t at = args->next; at < args->count; at++)
        if (slice_is(args->words[at], name)) return at;
    return 0;
}

/* Among the labels, what is not a valid option is just a label. */
static void apply_option(struct args *args, const char *name, option_parser *parse,
                         struct series_options *options) {
    size_t at = args_find_series_option(args, name);
    if (!at) return;
    struct series_options parsed = *options;
    const char *error = parse(args->words + at + 1, args->count - at - 1, &parsed);
    size_t labels_at = error ? args_find_series_option(args, "LABELS") : 0;
    if (!error)
        *options = parsed;
    else if (!labels_at || at < labels_at)
        error == too_few_words ? args_reject(args, ERR_ARITY) : args_fail(args, "%s", error);
}

enum duplicate_policy args_duplicate_override(struct args *args, enum duplicate_policy usual) {
    struct series_options options = {.duplicate_policy = (uint8_t)usual};
    apply_option(args, "ON_DUPLICATE", parse_policy, &options);
    return options.duplicate_policy;
}

/* A filter could not name a value that has the signs of a list. */
static bool is_label(struct slice name, struct slice value) {
    return name.size && value.size && !memchr(value.data, '(', value.size) &&
           !memchr(value.data, ')', value.size) && !memchr(value.data, ',', value.size);
}

static void check_labels(struct args *args, const struct slice *words, size_t pairs) {
    for (size_t i = 0; i < pairs; i++)
        if (!is_label(words[2 * i], words[2 * i + 1]))
            args_fail(args, TSDB_ERROR("Couldn't parse LABELS"));
    if (!labels_fit(words, pairs))
        args_fail(args, TSDB_ERROR("a series may have at most %d labels, of %d MB in all"),
                  MOST_LABELS, MOST_LABEL_BYTES >> 20);
}

struct series_description args_series_description(struct args *args, struct series_options base) {
    struct series_description description = {base};
    size_t labels_at = args_find_series_option(args, "LABELS");
    if (labels_at) {
        description.labels = args->words + labels_at + 1;
        description.label_count = (args->count - labels_at - 1) / 2;
        check_labels(args, description.labels, description.label_count);
    }
    apply_option(args, "RETENTION", parse_retention, &description.options);
    apply_option(args, "CHUNK_SIZE", parse_chunk_size, &description.options);
    apply_option(args, "UNCOMPRESSED", parse_uncompressed, &description.options);
    apply_option(args, "ENCODING", parse_encoding, &description.options);
    apply_option(args, "DUPLICATE_POLICY", parse_policy, &description.options);
    apply_option(args, "IGNORE", parse_ignore, &description.options);
    return description;
}

/* Creating */

static void log_creation(struct db *db, struct slice key,
                         const struct series_description *description) {
    const struct series_options *options = &description->options;
    DB_EFFECT(db, S("TS.CREATE"), key, S("RETENTION"), INT_SLICE(options->retention), S("ENCODING"),
              slice_of(series_encoding_names[options->encoding - 1]), S("CHUNK_SIZE"),
              INT_SLICE(options->chunk_size), S("DUPLICATE_POLICY"),
              slice_of(duplicate_policy_names[options->duplicate_policy - 1]), S("IGNORE"),
              INT_SLICE(options->ignored_time), DOUBLE_SLICE(options->ignored_difference));
    if (description->label_count) db_effect_add(db, S("LABELS"));
    for (size_t i = 0; i < 2 * description->label_count; i++)
        db_effect_add(db, description->labels[i]);
}

void series_begin(struct edit *edit, const struct series_description *description) {
    ASSERT(!edit_key_existed(edit));
    struct labels *labels = labels_create(description->labels, description->label_count);
    edit->value->body = series_create(description->options, labels);
    log_creation(edit->db, edit->key, description);
}

/* ts-compaction-policy */

bool default_rules_need_token(const struct slice *words, size_t count) {
    return series_has_default_rules();
}

static void name_destination(struct buffer *name, struct slice source,
                             const struct default_rule *rule) {
    buffer_append(name, source);
    buffer_printf(name, "_%s_%lld", aggregator_upper_name(rule->aggregator),
                  (long long)rule->bucketing.duration);
    if (rule->bucketing.alignment)
        buffer_printf(name, "_%lld", (long long)rule->bucketing.alignment);
}

/* A destination has its source's labels, and two that tell it apart if there is room for them. */
static void begin_destination(struct edit *edit, const struct series_description *source,
                              const struct default_rule *rule) {
    const struct slice own[] = {S("aggregation"), slice_of(aggregator_upper_name(rule->aggregator)),
                                S("time_bucket"), INT_SLICE(rule->bucketing.duration)};
    slice_vector labels = {0};
    for (size_t i = 0; i < 2 * source->label_count; i++) VECTOR_PUSH(&labels, source->labels[i]);
    for (size_t i = 0; i < COUNT_OF(own); i++) VECTOR_PUSH(&labels, own[i]);

    struct series_description description = {series_default_options(), labels.items,
                                             labels.count / 2};
    if (!labels_fit(labels.items, labels.count / 2)) description.label_count = source->label_count;
    description.options.retention = rule->retention;
    description.options.encoding = (uint8_t)series_destination_encoding();
    series_begin(edit, &description);
    VECTOR_FREE(&labels);
}

/* A key that exists is left alone, and so is one in another slot of a cluster. */
static void add_default_rule(struct edit *source, const struct series_description *description,
                             const struct default_rule *rule, struct slice key) {
    struct db *db = source->db;
    if (key_make(key).slot != key_make(source->key).slot || db_inspect(db, key)) return;
    struct edit edit;
    db_edit_series(db, key, &edit);
    begin_destination(&edit, description, rule);
    links_connect(source, &edit, rule->aggregator, rule->bucketing);
    db_commit(&edit, "ts.create", 1);
    DB_EFFECT(db, S("TS.CREATERULE"), source->key, key, S("AGGREGATION"),
              slice_of(aggregator_name(rule->aggregator)), INT_SLICE(rule->bucketing.duration),
              INT_SLICE(rule->bucketing.alignment));
}

void series_add_default_rules(struct edit *edit, const struct series_description *description) {
    /* Without the token, the policy was empty when the command set out to lock. */
    if (!db_uses_token(edit->db)) return;
    const struct default_rule *rules;
    for (size_t i = 0, count = series_default_rules(&rules); i < count; i++) {
        struct buffer key = {0};
        name_destination(&key, edit->key, &rules[i]);
        add_default_rule(edit, description, &rules[i], buffer_slice(&key));
        buffer_free(&key);
    }
}
