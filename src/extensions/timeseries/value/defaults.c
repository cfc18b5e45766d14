#include "extensions/timeseries/value/defaults.h"

#include "memory/memory.h"

const char *const series_encoding_names[] = {"uncompressed", "compressed", NULL};
const char *const duplicate_policy_names[] = {"block", "last", "first", "min", "max", "sum", NULL};

static _Atomic int64_t retention, ignored_time, chunk_size = 4096, thread_count = 3;
static _Atomic int64_t policy_index = DUPLICATE_BLOCK - 1, encoding_index = SERIES_COMPRESSED - 1;
static _Atomic double ignored_difference;

struct series_options series_default_options(void) {
    return (struct series_options){.retention = retention,
                                   .ignored_time = ignored_time,
                                   .ignored_difference = ignored_difference,
                                   .chunk_size = (uint32_t)chunk_size,
                                   .encoding = SERIES_COMPRESSED,
                                   .duplicate_policy = (uint8_t)(policy_index + 1)};
}

enum series_encoding series_destination_encoding(void) { return encoding_index + 1; }

bool series_chunk_size_is_valid(int64_t size) {
    return size >= SMALLEST_CHUNK_SIZE && size <= LARGEST_CHUNK_SIZE && size % 8 == 0;
}

static const char *check_chunk_size(struct slice text) {
    int64_t size;
    return number_parse_int(text, &size) && series_chunk_size_is_valid(size)
               ? NULL
               : "argument must be a multiple of 8 between 48 and 1048576 inclusive";
}

static const char *parse_ignored_difference(struct slice text) {
    double difference;
    if (!number_parse_double(text, &difference) || difference < 0 || isinf(difference))
        return "argument must be a finite number that is not negative";
    ignored_difference = difference;
    return NULL;
}

static void format_ignored_difference(struct buffer *out) {
    buffer_append(out, DOUBLE_SLICE(ignored_difference));
}

/* ts-compaction-policy, such as "max:1M:1h;twa:1d:0m:6h" */

static struct default_rule *rules;
static _Atomic size_t rule_count;
static struct buffer rules_text;

bool series_has_default_rules(void) { return rule_count > 0; }

size_t series_default_rules(const struct default_rule **out) {
    *out = rules;
    return rule_count;
}

static bool parse_duration(struct slice text, int64_t *ms) {
    static const char units[] = {'m', 's', 'M', 'h', 'd'};
    static const int64_t unit_ms[] = {1, 1000, 60000, 3600000, 86400000};
    const char *unit = text.size ? memchr(units, text.data[text.size - 1], sizeof units) : NULL;
    uint64_t count;
    return unit && number_parse_uint(slice_head(text, text.size - 1), &count) &&
           !__builtin_mul_overflow(count, unit_ms[unit - units], ms);
}

static bool parse_rule(struct slice text, struct default_rule *rule) {
    *rule = (struct default_rule){aggregator_named(slice_split(&text, ':'))};
    return rule->aggregator && parse_duration(slice_split(&text, ':'), &rule->bucketing.duration) &&
           rule->bucketing.duration > 0 &&
           parse_duration(slice_split(&text, ':'), &rule->retention) &&
           (text.size == 0 || parse_duration(text, &rule->bucketing.alignment));
}

static const char *parse_rules(struct slice text) {
    struct default_rule parsed[MOST_RULES];
    size_t count = 0;
    for (struct slice rest = text; rest.size; count++) {
        if (count == MOST_RULES) return "a series may have at most 1024 rules";
        if (!parse_rule(slice_split(&rest, ';'), &parsed[count]))
            return "each rule must be aggregator:duration:retention[:alignment], such as max:1M:1h";
    }
    memory_free(rules);
    rules = count ? memory_copy(parsed, count * sizeof *parsed) : NULL;
    rule_count = count;
    buffer_free(&rules_text);
    if (count) buffer_append(&rules_text, text);
    return NULL;
}

static void format_rules(struct buffer *out) { buffer_append(out, buffer_slice(&rules_text)); }

const struct setting series_settings[] = {
    {"ts-retention-policy", SETTING_INT, &retention, 0, INT64_MAX,
     .summary = "For how many milliseconds a new time series keeps samples. 0 keeps them all."},
    {"ts-duplicate-policy", SETTING_CHOICE, &policy_index, .choices = duplicate_policy_names,
     .summary = "What a new time series does with a second sample at the same time."},
    {"ts-chunk-size-bytes", SETTING_INT, &chunk_size, SMALLEST_CHUNK_SIZE, LARGEST_CHUNK_SIZE,
     .parse = check_chunk_size,
     .summary = "The CHUNK_SIZE of a new time series, which shapes its chunks in a snapshot."},
    {"ts-encoding", SETTING_CHOICE, &encoding_index, .choices = series_encoding_names,
     .summary = "The ENCODING of the time series that ts-compaction-policy creates."},
    {"ts-ignore-max-time-diff", SETTING_INT, &ignored_time, 0, INT64_MAX,
     .summary = "For how many milliseconds a new time series ignores samples like its last."},
    {"ts-ignore-max-val-diff", SETTING_CUSTOM, .parse = parse_ignored_difference,
     .format = format_ignored_difference,
     .summary = "By how much a sample that a new time series ignores may differ from its last."},
    {"ts-compaction-policy", SETTING_CUSTOM, .parse = parse_rules, .format = format_rules,
     .summary = "The rules of a time series that a sample creates, such as max:1M:1h;avg:1h:30d."},
    {"ts-num-threads", SETTING_INT, &thread_count, 1, 16, .flags = SETTING_FIXED | SETTING_INERT,
     .summary = "How many threads Redis has for queries of time series across a cluster."},
    {0},
};
