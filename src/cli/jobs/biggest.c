/* --bigkeys and --memkeys: the biggest key of each type, by length or by memory. */
#include <inttypes.h>

#include "cli/jobs/jobs.h"
#include "cli/jobs/key_walk.h"
#include "cli/terminal/console.h"
#include "cli/terminal/text.h"
#include "text/number.h"

enum { BATCHES_PER_REST = 100 };

/* Any other type has no length to ask for, so it is measured by its memory. */
static const struct measure {
    const char *type, *command, *unit;
} lengths[] = {
    {"list", "LLEN", "items"},     {"hash", "HLEN", "fields"},  {"stream", "XLEN", "entries"},
    {"string", "STRLEN", "bytes"}, {"set", "SCARD", "members"}, {"zset", "ZCARD", "members"},
};

struct tally {
    char *type;
    const char *command, *unit; /* No command means MEMORY USAGE. */
    int64_t keys, total, biggest;
    struct buffer biggest_key; /* Quoted. */
};

struct survey {
    struct session *session;
    const struct options *options;
    VECTOR(struct tally) tallies;
    int64_t expected_keys, keys, name_bytes;
};

static double ratio(int64_t part, int64_t whole) { return whole ? (double)part / whole : 0; }

static double percent_done(const struct survey *survey) {
    return 100 * MIN(ratio(survey->keys, survey->expected_keys), 1);
}

static size_t find_tally(struct survey *survey, struct slice type) {
    for (size_t i = 0; i < survey->tallies.count; i++)
        if (slice_is(type, survey->tallies.items[i].type)) return i;
    struct tally tally = {memory_copy_text(type), .unit = "bytes"};
    for (size_t i = 0; i < COUNT_OF(lengths) && survey->options->mode == MODE_BIG_KEYS; i++)
        if (slice_is(type, lengths[i].type))
            tally.command = lengths[i].command, tally.unit = lengths[i].unit;
    VECTOR_PUSH(&survey->tallies, tally);
    return survey->tallies.count - 1;
}

static void count_key(struct survey *survey, struct tally *tally, struct slice key, int64_t size) {
    if (!tally->keys || size > tally->biggest) {
        tally->biggest = size;
        tally->biggest_key.size = 0;
        text_quote(&tally->biggest_key, key);
        console_print("[%05.2f%%] Biggest %-6s found so far %s with %" PRId64 " %s\n",
                      percent_done(survey), tally->type, buffer_text(&tally->biggest_key), size,
                      tally->unit);
    }
    tally->keys++;
    tally->total += size;
    survey->keys++;
    survey->name_bytes += (int64_t)key.size;
}

/* WRONGTYPE only means that the key has been replaced meanwhile. */
static struct answer *receive_fact(struct session *session) {
    struct answer *answer = session_receive(session);
    if (!answer || answer->kind != ANSWER_ERROR || slice_starts_with(answer->text, S("WRONGTYPE")))
        return answer;
    console_complain("Cannot measure a key: %.*s", SLICE_ARGS(answer->text));
    answer_free(answer);
    return NULL;
}

struct sample {
    struct slice key;
    size_t tally;
};

typedef VECTOR(struct sample) sample_vector;

static bool find_types(struct survey *survey, const struct answer *keys, sample_vector *samples) {
    for (size_t i = 0; i < keys->parts.count; i++)
        session_queue(survey->session, PHRASE(S("TYPE"), answer_at(keys, i)->text));
    for (size_t i = 0; i < keys->parts.count; i++) {
        struct answer *type = receive_fact(survey->session);
        if (!type) return false;
        if (!answer_is_status(type, "none"))
            VECTOR_PUSH(samples,
                        (struct sample){answer_at(keys, i)->text, find_tally(survey, type->text)});
        answer_free(type);
    }
    return true;
}

static void ask_size(struct survey *survey, struct sample sample) {
    const char *command = survey->tallies.items[sample.tally].command;
    struct slice depth = INT_SLICE(survey->options->memory_samples);
    session_queue(survey->session,
                  command ? PHRASE(slice_of(command), sample.key)
                          : PHRASE(S("MEMORY"), S("USAGE"), sample.key, S("SAMPLES"), depth));
}

static bool find_sizes(struct survey *survey, const struct sample *samples, size_t count) {
    for (size_t i = 0; i < count; i++) ask_size(survey, samples[i]);
    for (size_t i = 0; i < count; i++) {
        struct answer *size = receive_fact(survey->session);
        if (!size) return false;
        struct tally *tally = &survey->tallies.items[samples[i].tally];
        if (size->kind == ANSWER_INTEGER)
            count_key(survey, tally, samples[i].key, answer_int(size));
        answer_free(size);
    }
    return true;
}

static bool survey_keys(void *context, const struct answer *keys) {
    struct survey *survey = context;
    sample_vector samples = {0};
    bool is_good =
        find_types(survey, keys, &samples) && find_sizes(survey, samples.items, samples.count);
    VECTOR_FREE(&samples);
    console_progress("Sampled %" PRId64 " of %" PRId64 " keys", survey->keys,
                     survey->expected_keys);
    return is_good;
}

static void print_summary(const struct survey *survey) {
    struct tally *first = survey->tallies.items, *end = first + survey->tallies.count;
    console_print("\n-------- summary -------\n\nSampled %" PRId64 " keys in the keyspace!\n"
                  "Total key length in bytes is %" PRId64 " (avg len %.2f)\n\n",
                  survey->keys, survey->name_bytes, ratio(survey->name_bytes, survey->keys));
    for (struct tally *tally = first; tally < end; tally++)
        if (tally->keys)
            console_print("Biggest %6s found %s has %" PRId64 " %s\n", tally->type,
                          buffer_text(&tally->biggest_key), tally->biggest, tally->unit);
    console_print("\n");
    for (const struct tally *tally = first; tally < end; tally++)
        console_print("%" PRId64 " %ss with %" PRId64 " %s (%05.2f%% of keys, avg size %.2f)\n",
                      tally->keys, tally->type, tally->total, tally->unit,
                      100 * ratio(tally->keys, survey->keys), ratio(tally->total, tally->keys));
}

bool job_biggest(struct session *session, const struct options *options) {
    struct answer *size = session_ask(session, PHRASE(S("DBSIZE")));
    if (!size) return false;
    struct survey survey = {session, options, .expected_keys = answer_int(size)};
    answer_free(size);
    for (size_t i = 0; i < COUNT_OF(lengths); i++) find_tally(&survey, slice_of(lengths[i].type));

    console_print("\n# Looking at every key. -i 0.1 rests that long after each %d scans.\n\n",
                  BATCHES_PER_REST);
    bool is_good = key_walk(session, options, BATCHES_PER_REST, survey_keys, &survey);
    if (is_good) print_summary(&survey);
    for (size_t i = 0; i < survey.tallies.count; i++) {
        memory_free(survey.tallies.items[i].type);
        buffer_free(&survey.tallies.items[i].biggest_key);
    }
    VECTOR_FREE(&survey.tallies);
    return is_good;
}
