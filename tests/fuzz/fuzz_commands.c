/* Whole sequences of commands, one on each line. Replies must be well formed and values valid, and
 * replaying the log must give the same data. Three kinds of line are for the rig:
 *
 *     AS n       the following commands come from client n
 *     LATER ms   time passes
 *     SWEEP ms   time passes, and what has expired is reclaimed */
#include "base/words.h"
#include "fuzz.h"
#include "persistence/aof_format.h"
#include "persistence/aof_replay.h"
#include "rig.h"
#include "store/effects.h"

static struct buffer log_bytes;
static int logged_index;

static void log_unit(struct db *db, const struct effect_unit *unit) {
    effect_unit_write(&log_bytes, unit, &logged_index);
}

static void run_lines(struct slice input) {
    struct words line = {0};
    for (unsigned client = 0; input.size;) {
        if (!words_split(&line, slice_split(&input, '\n')) || line.list.count == 0) continue;
        const struct slice *words = line.list.items;
        uint64_t number;
        bool has_number = line.list.count == 2 && number_parse_uint(words[1], &number);
        if (has_number && slice_is(words[0], "as"))
            client = number % RIG_CLIENTS;
        else if (has_number && (slice_is(words[0], "later") || slice_is(words[0], "sweep")))
            rig_pass_time((uint32_t)number, slice_is(words[0], "sweep"));
        else
            rig_run(client, words, line.list.count);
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
    REQUIRE(aof_replay(log, 0, 0, &error));
    buffer_free(&error);
    REQUIRE(rig_check_data() == fingerprint);
}

static void test(struct slice input) {
    logged_index = -1;
    db_set_effect_sink(SINK_LOG, log_unit);
    run_lines(input);
    uint64_t fingerprint = rig_check_data();
    db_set_effect_sink(SINK_LOG, NULL);
    bool may_hide_writes = mentions(input, S("set_repl"));
    if (!may_hide_writes) check_replay(fingerprint);
    buffer_free(&log_bytes);
    rig_reset();
}

FUZZ(rig_start, test)
