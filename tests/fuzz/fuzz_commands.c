/* Whole sequences of commands, one on each line. Replies must be well formed and values valid, and
 * replaying the log must give the same data. Four kinds of line are for the rig:
 *
 *     AS n       the following commands come from client n
 *     TIMES n    the next command runs n times, with each word N counting from 1
 *     LATER ms   time passes
 *     SWEEP ms   time passes, and what has expired is reclaimed */
#include "fuzz.h"
#include "persistence/aof/aof_format.h"
#include "persistence/aof/aof_replay.h"
#include "rig.h"
#include "store/changelog/effects.h"
#include "text/words.h"

enum { MOST_REPEATS = 600 }; /* In one sequence. Enough to split a table's segment. */

static struct buffer log_bytes;
static int logged_db_id;

static void log_units(const struct effect_unit *units, size_t count) {
    for (const struct effect_unit *unit = units; unit < units + count; unit++)
        effect_unit_write(&log_bytes, unit, &logged_db_id);
}

static struct effect_sink sink = {STREAM_FOR_LOG, log_units};

static void repeat(unsigned client, const slice_vector *pattern, uint64_t times) {
    slice_vector words = {0};
    for (uint64_t turn = 1; turn <= times; turn++, words.count = 0) {
        struct slice counter = UINT_SLICE(turn);
        for (size_t i = 0; i < pattern->count; i++)
            VECTOR_PUSH(&words, slice_is(pattern->items[i], "n") ? counter : pattern->items[i]);
        rig_run(client, words.items, words.count);
    }
    VECTOR_FREE(&words);
}

static void run_lines(struct slice input) {
    struct words line = {0};
    uint64_t times = 1, repeats_left = MOST_REPEATS;
    for (unsigned client = 0; input.size;) {
        if (!words_split(&line, slice_split(&input, '\n')) || line.list.count == 0) continue;
        const struct slice *words = line.list.items;
        uint64_t number;
        bool has_number = line.list.count == 2 && number_parse_uint(words[1], &number);
        if (has_number && slice_is(words[0], "as")) {
            client = number % RIG_CLIENTS;
        } else if (has_number && slice_is(words[0], "times")) {
            times = MIN(number, repeats_left);
            repeats_left -= times;
        } else if (has_number && (slice_is(words[0], "later") || slice_is(words[0], "sweep"))) {
            rig_pass_time((uint32_t)number, slice_is(words[0], "sweep"));
        } else {
            repeat(client, &line.list, times);
            times = 1;
        }
    }
    words_free(&line);
}

static bool mentions(struct slice text, struct slice word) {
    return memmem(text.data, text.size, word.data, word.size);
}

static void check_replay(uint64_t fingerprint) {
    struct slice log = buffer_slice(&log_bytes);
    struct aof_verdict verdict = aof_verify(log, 0, aof_can_replay);
    REQUIRE(verdict.condition == AOF_WHOLE && !verdict.unknown.data);
    rig_flush();
    struct buffer error = {0};
    REQUIRE(aof_replay(log, 0, true, 0, &error));
    buffer_free(&error);
    REQUIRE(rig_check_data() == fingerprint);
}

static void test(struct slice input) {
    logged_db_id = -1;
    effect_sink_attach(&sink, true);
    run_lines(input);
    uint64_t fingerprint = rig_check_data();
    effect_sink_attach(&sink, false);
    bool may_hide_writes = mentions(input, S("set_repl"));
    if (!may_hide_writes) check_replay(fingerprint);
    buffer_free(&log_bytes);
    rig_reset();
}

FUZZ(rig_start, test)
