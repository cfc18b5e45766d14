#include "check/log_check.h"

#include <inttypes.h>

#include "check/needs.h"
#include "engine/registry/registry.h"
#include "formats/rdb/rdb.h"
#include "persistence/aof/aof_format.h"
#include "persistence/aof/aof_replay.h"
#include "text/number.h"

#define TIMESTAMP_TAG S("#TS:")

struct survey {
    struct needs needs;
    bool has_unknown_name;
};

static bool can_restore(struct slice payload) {
    struct rdb_reader *reader = rdb_reader_of_payload(payload);
    if (!reader) return false;
    struct rdb_key key = {0};
    bool is_readable = rdb_read_payload_value(reader, &key);
    rdb_key_free(&key);
    rdb_reader_close(reader);
    return is_readable;
}

static void survey_command(struct survey *survey, const struct slice *words, size_t count) {
    struct needs *needs = &survey->needs;
    int64_t db_id;
    if (!aof_can_replay(words, count)) {
        bool is_known = registry_resolve_logged(words, 1);
        survey->has_unknown_name |= !is_known;
        needs_add_named(needs, "call", is_known ? "a form of the command" : "the command", *words);
    } else if (slice_is(*words, "select") && number_parse_int(words[1], &db_id)) {
        needs_add_database(needs, "call", db_id);
    } else if (slice_is(*words, "restore") && !can_restore(words[3])) {
        needs_add(needs, "call", "the type or version of a payload of RESTORE");
    }
}

static bool is_later_than(struct slice comment, int64_t last_second) {
    if (!slice_starts_with(comment, TIMESTAMP_TAG)) return false;
    struct slice digits = slice_skip(comment, TIMESTAMP_TAG.size);
    int64_t second;
    return number_parse_int(slice_split(&digits, '\r'), &second) && second > last_second;
}

/* Goes through verified commands, and returns how many bytes precede the first later timestamp. */
static size_t survey_until(struct survey *survey, struct slice commands, int64_t last_second) {
    slice_vector words = {0};
    struct slice rest = commands;
    while (rest.size) {
        struct slice next = rest;
        words.count = 0;
        if (*rest.data == '#') {
            if (is_later_than(slice_split(&next, '\n'), last_second)) break;
        } else {
            REQUIRE(aof_next_command(&next, &words));
            survey_command(survey, words.items, words.count);
        }
        rest = next;
    }
    VECTOR_FREE(&words);
    return commands.size - rest.size;
}

static bool any_command(const struct slice *words, size_t count) { return true; }

struct finding check_log(const struct aof_file *file, size_t start, int64_t last_second) {
    const char *path = file->path.text;
    struct aof_verdict verdict = aof_verify(file->bytes, start, any_command);
    struct slice good = slice_skip(slice_head(file->bytes, verdict.good_size), start);
    struct survey survey = {0};
    size_t end = start + survey_until(&survey, good, last_second);

    struct finding finding = {needs_health(&survey.needs), CUT_NOTHING, end};
    if (end == 0 && good.size) {
        report(path, "has nothing from before the timestamp %" PRId64, last_second);
        finding.health = HEALTH_BAD;
    } else if (end < verdict.good_size) {
        /* The timestamp may lie inside a transaction, which is then dropped whole. */
        finding.kept_size = aof_verify(slice_head(file->bytes, end), start, any_command).good_size;
        finding.cut = CUT_LATER_WRITES;
    } else if (verdict.condition == AOF_WHOLE) {
        report(path, "%s log, with %zu commands in %zu bytes, %zu of them without checksums",
               needs_adjective(&survey.needs), verdict.commands, good.size,
               file->bytes.size - MAX(verdict.sealed_size, start));
    } else {
        report(path, "%s log: at offset %zu of %zu, after %zu good commands, it has %s",
               verdict.condition == AOF_TORN ? "torn" : "damaged", verdict.good_size,
               file->bytes.size, verdict.commands, verdict.fault);
        finding.cut = CUT_FAULT;
    }
    needs_report(&survey.needs, path);
    if (survey.has_unknown_name)
        report(path, "a name that rename-command made is replayed by a server with the same line");
    return finding;
}
