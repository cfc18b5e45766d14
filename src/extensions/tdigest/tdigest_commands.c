/* T-digests. */
#include "extensions/sketch/handlers.h"
#include "extensions/tdigest/tdigest_recent.h"
#include "extensions/tdigest/tdigest_type.h"
#include "store/changelog/events.h"

#define ERROR(text) "ERR T-Digest: " text
#define WRONG_KEYWORD ERROR("wrong keyword")
#define TOO_LARGE ERROR("allocation failed")
#define TOO_HEAVY ERROR("overflow detected")

enum { DEFAULT_COMPRESSION = 100, FEW_VALUES = 64 };

/* Returns NULL, with an error in `args`, unless a key held a digest. */
static const struct tdigest *found(const struct tdigest *digest, struct args *args) {
    if (digest && digest->body) return digest;
    digest ? args_fail(args, ERROR("key does not exist")) : args_reject(args, ERR_WRONG_TYPE);
    return NULL;
}

static const struct tdigest *take_digest(struct db *db, struct args *args) {
    return found(db_read_tdigest(db, args_next(args)), args);
}

static bool can_take(const struct tdigest *digest, double weight) {
    return weight <= TDIGEST_MAX_WEIGHT - tdigest_header(digest)->weight;
}

/* Writing */

static uint64_t take_compression(struct args *args) {
    if (!args_left(args)) args_reject(args, ERR_ARITY);
    int64_t compression = args_any_int(args, ERROR("error parsing compression parameter"));
    if (compression < 1)
        args_fail(args, ERROR("compression parameter needs to be a positive integer"));
    return (uint64_t)compression;
}

static enum status cmd_create(struct db *db, struct args *args, struct reply *reply) {
    if (args_left(args) != 1 && args_left(args) != 3) return ERR_ARITY;
    struct edit edit;
    struct tdigest *digest = db_edit_tdigest(db, args_next(args), &edit);
    if (!digest) return ERR_WRONG_TYPE;
    if (digest->body) return args_fail(args, ERROR("key already exists"));
    uint64_t compression =
        args_take(args, "COMPRESSION") ? take_compression(args) : DEFAULT_COMPRESSION;
    if (args_more(args)) args_fail(args, WRONG_KEYWORD);
    if (args_error(args)) return args_error(args);
    if (!tdigest_create(digest, compression, sketch_max_size(args)))
        return args_fail(args, TOO_LARGE);
    db_commit(&edit, NULL, 1);
    return reply_ok(reply);
}

static enum status cmd_reset(struct db *db, struct args *args, struct reply *reply) {
    struct edit edit;
    struct tdigest *digest = db_edit_tdigest(db, args_next(args), &edit);
    if (!found(digest, args)) return args_error(args);
    tdigest_reset(digest);
    db_commit(&edit, NULL, 1);
    return reply_ok(reply);
}

static enum status cmd_add(struct db *db, struct args *args, struct reply *reply) {
    struct edit edit;
    struct tdigest *digest = db_edit_tdigest(db, args_next(args), &edit);
    if (!found(digest, args)) return args_error(args);
    if (!can_take(digest, (double)args_left(args))) return args_fail(args, TOO_HEAVY);

    /* A bad value anywhere must leave the digest as it was. */
    double few[FEW_VALUES];
    double *values =
        args_left(args) > FEW_VALUES ? memory_alloc(args_left(args) * sizeof *few) : few;
    size_t count = 0;
    while (args_more(args)) {
        values[count] = args_any_double(args, ERROR("error parsing val parameter"));
        if (!isfinite(values[count++]))
            args_fail(args, ERROR("val parameter needs to be a finite number"));
    }
    if (args_error(args)) count = 0;
    for (size_t i = 0; i < count; i++) tdigest_add(digest, values[i]);
    if (values != few) memory_free(values);
    db_commit(&edit, NULL, count);
    return count ? reply_ok(reply) : args_error(args);
}

struct merge {
    VECTOR(struct tdigest) sources; /* The destination is the first, unless it is overridden. */
    uint64_t compression;
};

static void take_merge(struct db *db, const struct tdigest *destination, struct args *args,
                       struct merge *merge) {
    int64_t count = args_any_int(args, ERROR("error parsing numkeys"));
    if (count < 1) args_fail(args, ERROR("numkeys needs to be a positive integer"));
    if ((size_t)count > args_left(args)) args_reject(args, ERR_ARITY);
    if (args_error(args)) return;
    const struct slice *keys = args_many(args, (size_t)count);

    bool keeps_own = destination->body;
    while (args_more(args)) {
        if (args_take(args, "COMPRESSION"))
            merge->compression = take_compression(args);
        else if (args_take(args, "OVERRIDE"))
            keeps_own = false;
        else
            args_fail(args, WRONG_KEYWORD);
    }

    uint64_t highest = 0;
    if (keeps_own) VECTOR_PUSH(&merge->sources, *destination);
    for (int64_t i = 0; i < count && !args_error(args); i++) {
        const struct tdigest *source = found(db_read_tdigest(db, keys[i]), args);
        if (!source) return;
        VECTOR_PUSH(&merge->sources, *source);
        highest = MAX(highest, tdigest_header(source)->compression);
    }
    if (!merge->compression)
        merge->compression = keeps_own ? tdigest_header(destination)->compression : highest;
}

static struct tdigest merged(const struct merge *merge, struct args *args) {
    struct tdigest result = {0};
    if (!args_error(args) && !tdigest_create(&result, merge->compression, sketch_max_size(args)))
        args_fail(args, TOO_LARGE);
    for (size_t i = 0; result.body && i < merge->sources.count; i++) {
        const struct tdigest *source = &merge->sources.items[i];
        if (can_take(&result, tdigest_header(source)->weight)) {
            tdigest_merge(&result, source);
        } else {
            args_fail(args, TOO_HEAVY);
            tdigest_free(&result);
        }
    }
    return result;
}

static enum status cmd_merge(struct db *db, struct args *args, struct reply *reply) {
    struct edit edit;
    struct tdigest *digest = db_edit_tdigest(db, args_next(args), &edit);
    if (!digest) return ERR_WRONG_TYPE;
    struct merge merge = {0};
    take_merge(db, digest, args, &merge);
    struct tdigest result = merged(&merge, args);
    VECTOR_FREE(&merge.sources);
    if (!result.body) return args_error(args);
    tdigest_free(digest);
    *digest = result;
    db_commit(&edit, NULL, 1);
    return reply_ok(reply);
}

/* Asking. An empty digest has no summary. */

/* Answers for one word. An error that it leaves in `args` replaces the whole reply. */
typedef void question(const struct summary *summary, const struct tdigest_header *header,
                      struct args *args, struct reply *reply);

static enum status ask_each(struct db *db, question *ask, struct args *args, struct reply *reply) {
    const struct tdigest *digest = take_digest(db, args);
    if (!digest) return args_error(args);
    const struct summary *summary = tdigest_summary(digest);
    reply_array(reply, args_left(args));
    while (args_more(args)) ask(summary, tdigest_header(digest), args, reply);
    return args_error(args);
}

static bool is_fraction(double number) { return number >= 0 && number <= 1; }

static void ask_quantile(const struct summary *summary, const struct tdigest_header *header,
                         struct args *args, struct reply *reply) {
    double quantile = args_any_double(args, ERROR("error parsing quantile"));
    if (!is_fraction(quantile)) args_fail(args, ERROR("quantile should be in [0,1]"));
    reply_double(reply, summary ? summary_value_at(summary, quantile * header->weight) : NAN);
}

static void ask_cdf(const struct summary *summary, const struct tdigest_header *header,
                    struct args *args, struct reply *reply) {
    double value = args_any_double(args, ERROR("error parsing cdf"));
    reply_double(reply, summary ? summary_position_of(summary, value) / header->weight : NAN);
}

/* A half is rounded down. A value that comes before every observation has rank -1. */
static void reply_rank(const struct summary *summary, const struct tdigest_header *header,
                       bool is_reverse, struct args *args, struct reply *reply) {
    double value = args_any_double(args, ERROR("error parsing value")), rank = -2;
    if (summary) {
        double position = summary_position_of(summary, value);
        bool is_before = is_reverse ? value > header->max : value < header->min;
        rank = is_before ? -1 : ceil((is_reverse ? header->weight - position : position) - 0.5);
    }
    reply_int(reply, (int64_t)rank);
}

static void ask_rank(const struct summary *summary, const struct tdigest_header *header,
                     struct args *args, struct reply *reply) {
    reply_rank(summary, header, false, args, reply);
}

static void ask_revrank(const struct summary *summary, const struct tdigest_header *header,
                        struct args *args, struct reply *reply) {
    reply_rank(summary, header, true, args, reply);
}

static double take_rank(struct args *args) {
    int64_t rank = args_any_int(args, ERROR("error parsing rank"));
    if (rank < 0) args_fail(args, ERROR("rank needs to be non negative"));
    return (double)rank;
}

static void ask_byrank(const struct summary *summary, const struct tdigest_header *header,
                       struct args *args, struct reply *reply) {
    double position = take_rank(args);
    reply_double(reply, !summary                     ? NAN
                        : position >= header->weight ? INFINITY
                                                     : summary_value_at(summary, position));
}

static void ask_byrevrank(const struct summary *summary, const struct tdigest_header *header,
                          struct args *args, struct reply *reply) {
    double position = header->weight - 1 - take_rank(args);
    reply_double(reply, !summary       ? NAN
                        : position < 0 ? -INFINITY
                                       : summary_value_at(summary, position));
}

#define ASKING(name)                                                                               \
    static enum status cmd_##name(struct db *db, struct args *args, struct reply *reply) {         \
        return ask_each(db, ask_##name, args, reply);                                              \
    }

ASKING(quantile)
ASKING(cdf)
ASKING(rank)
ASKING(revrank)
ASKING(byrank)
ASKING(byrevrank)

static enum status cmd_trimmed_mean(struct db *db, struct args *args, struct reply *reply) {
    const struct tdigest *digest = take_digest(db, args);
    double low = args_any_double(args, ERROR("error parsing low_cut_percentile"));
    double high = args_any_double(args, ERROR("error parsing high_cut_percentile"));
    if (!is_fraction(low) || !is_fraction(high))
        args_fail(args, ERROR("low_cut_percentile and high_cut_percentile should be in [0,1]"));
    if (low >= high)
        args_fail(args, ERROR("low_cut_percentile should be lower than high_cut_percentile"));
    if (!digest || args_error(args)) return args_error(args);

    const struct summary *summary = tdigest_summary(digest);
    double weight = tdigest_header(digest)->weight, end = ceil(high * weight);
    double start = MIN(floor(low * weight), end - 1); /* The two products may round to one. */
    return reply_double(reply, summary ? summary_mean_between(summary, start, end) : NAN);
}

static enum status cmd_min(struct db *db, struct args *args, struct reply *reply) {
    const struct tdigest *digest = take_digest(db, args);
    if (!digest) return args_error(args);
    return reply_double(reply, tdigest_count(digest) ? tdigest_header(digest)->min : NAN);
}

static enum status cmd_max(struct db *db, struct args *args, struct reply *reply) {
    const struct tdigest *digest = take_digest(db, args);
    if (!digest) return args_error(args);
    return reply_double(reply, tdigest_count(digest) ? tdigest_header(digest)->max : NAN);
}

static enum status cmd_info(struct db *db, struct args *args, struct reply *reply) {
    const struct tdigest *digest = take_digest(db, args);
    if (!digest) return args_error(args);
    const struct tdigest_header *header = tdigest_header(digest);
    reply_map(reply, 9);
    reply_figure(reply, "Compression", header->compression);
    reply_figure(reply, "Capacity", tdigest_capacity(header->compression));
    reply_figure(reply, "Merged nodes", header->merged_count);
    reply_figure(reply, "Unmerged nodes", tdigest_count(digest) - header->merged_count);
    reply_figure(reply, "Merged weight", (uint64_t)header->merged_weight);
    reply_figure(reply, "Unmerged weight", (uint64_t)(header->weight - header->merged_weight));
    reply_figure(reply, "Observations", (uint64_t)header->weight);
    reply_figure(reply, "Total compressions", header->compressions);
    reply_figure(reply, "Memory usage", tdigest_memory(digest));
    return STATUS_OK;
}

// clang-format off
static const struct command commands[] = {
    {"tdigest.create", cmd_create, .arity = -2, .flags = CMD_GROWS,
     .keys = {KEY_AT(1, USE_INSERT)}, .syntax = "key [COMPRESSION compression]",
     .summary = "Makes an empty t-digest. A higher compression is larger and more exact."},
    {"tdigest.reset", cmd_reset, .arity = 2, .flags = CMD_GROWS | CMD_FAST,
     .keys = {KEY_AT(1, USE_UPDATE)}, .syntax = "key", .summary = "Empties a t-digest."},
    {"tdigest.add", cmd_add, .arity = -3, .flags = CMD_GROWS,
     .keys = {KEY_AT(1, USE_UPDATE)}, .syntax = "key value [value ...]",
     .summary = "Adds observations to a t-digest."},
    {"tdigest.merge", cmd_merge, .arity = -4, .flags = CMD_GROWS,
     .keys = {KEY_AT(1, USE_UPDATE), KEYS_COUNTED_AT(2, USE_READ)},
     .syntax = "destination numkeys source [source ...] [COMPRESSION compression] [OVERRIDE]",
     .summary = "Adds the observations of some t-digests to another."},
    {"tdigest.quantile", cmd_quantile, .arity = -3, .flags = CMD_READONLY,
     .keys = {KEY_AT(1, USE_READ)}, .syntax = "key quantile [quantile ...]",
     .summary = "Estimates the values below which some fractions of the observations lie."},
    {"tdigest.cdf", cmd_cdf, .arity = -3, .flags = CMD_READONLY,
     .keys = {KEY_AT(1, USE_READ)}, .syntax = "key value [value ...]",
     .summary = "Estimates the fractions of the observations that lie below some values."},
    {"tdigest.rank", cmd_rank, .arity = -3, .flags = CMD_READONLY,
     .keys = {KEY_AT(1, USE_READ)}, .syntax = "key value [value ...]",
     .summary = "Estimates how many observations lie below some values."},
    {"tdigest.revrank", cmd_revrank, .arity = -3, .flags = CMD_READONLY,
     .keys = {KEY_AT(1, USE_READ)}, .syntax = "key value [value ...]",
     .summary = "Estimates how many observations lie above some values."},
    {"tdigest.byrank", cmd_byrank, .arity = -3, .flags = CMD_READONLY,
     .keys = {KEY_AT(1, USE_READ)}, .syntax = "key rank [rank ...]",
     .summary = "Estimates the observations at some ranks, counted from the lowest."},
    {"tdigest.byrevrank", cmd_byrevrank, .arity = -3, .flags = CMD_READONLY,
     .keys = {KEY_AT(1, USE_READ)}, .syntax = "key reverse_rank [reverse_rank ...]",
     .summary = "Estimates the observations at some ranks, counted from the highest."},
    {"tdigest.trimmed_mean", cmd_trimmed_mean, .arity = 4, .flags = CMD_READONLY,
     .keys = {KEY_AT(1, USE_READ)}, .syntax = "key low_cut_quantile high_cut_quantile",
     .summary = "Estimates the mean of the observations between two quantiles."},
    {"tdigest.min", cmd_min, .arity = 2, .flags = CMD_READONLY | CMD_FAST,
     .keys = {KEY_AT(1, USE_READ)}, .syntax = "key",
     .summary = "Gets a t-digest's lowest observation."},
    {"tdigest.max", cmd_max, .arity = 2, .flags = CMD_READONLY | CMD_FAST,
     .keys = {KEY_AT(1, USE_READ)}, .syntax = "key",
     .summary = "Gets a t-digest's highest observation."},
    {"tdigest.info", cmd_info, .arity = 2, .flags = CMD_READONLY,
     .keys = {KEY_AT(1, USE_PEEK)}, .syntax = "key", .summary = "Describes a t-digest."},
    {0},
};
// clang-format on

struct type_descriptor tdigest_type = {
    .id = NEXT_TYPE,
    .ops = &tdigest_ops,
    .codec = &tdigest_codec,
    .event_class = EVENT_MODULE,
    .group = "tdigest",
    .module = "bf",
    .acl_category = "tdigest",
    .commands = (const struct command *const[]){commands, NULL},
};
