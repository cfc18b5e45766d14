#include "commands/stream/stream_trimming.h"

#include "commands/common/inverses.h"
#include "store/changelog/effects.h"
#include "store/optimistic.h"

static void parse_threshold(struct args *args, struct trim_options *options, bool by_id) {
    if (options->has_threshold)
        args_fail(args,
                  "ERR syntax error, MAXLEN and MINID options at the same time are not compatible");
    options->has_threshold = true;
    options->trim.by_id = by_id;
    options->trim.whole_blocks = args_take_with(args, "~", 1);
    if (!options->trim.whole_blocks) args_take_with(args, "=", 1);
    if (by_id) {
        options->trim.min_id = args_id(args);
        return;
    }
    int64_t length = args_int(args);
    if (length < 0) args_fail(args, "ERR The MAXLEN argument must be >= 0.");
    options->trim.max_length = (size_t)length;
}

bool take_trim_option(struct args *args, struct trim_options *options) {
    if (args_take_with(args, "MAXLEN", 1)) {
        parse_threshold(args, options, false);
    } else if (args_take_with(args, "MINID", 1)) {
        parse_threshold(args, options, true);
    } else if (args_take_with(args, "LIMIT", 1)) {
        int64_t limit = args_int(args);
        if (limit < 0) args_fail(args, "ERR The LIMIT argument must be >= 0.");
        options->trim.limit = (size_t)limit;
        options->has_limit = true;
    } else {
        return args_take_policy(args, &options->references);
    }
    return true;
}

/* An approximate trim does a bounded amount of work, unless it is told otherwise. */
static size_t default_trim_limit(void) {
    enum { BLOCKS = 100, USUAL_BLOCK = 100, LARGEST_BLOCK = 10000 };
    int64_t block = stream_block_entry_limit();
    return BLOCKS * (size_t)(block ? MIN(block, LARGEST_BLOCK) : USUAL_BLOCK);
}

bool finish_trim_options(struct args *args, struct trim_options *options, bool required) {
    struct stream_trim *trim = &options->trim;
    if (trim->limit && !options->has_threshold)
        args_fail(args,
                  "ERR syntax error, LIMIT cannot be used without specifying a trimming strategy");
    if (required && !options->has_threshold)
        args_fail(args, "ERR syntax error, XTRIM must be called with a trimming strategy");
    if (options->has_limit && !trim->whole_blocks)
        args_fail(args, "ERR syntax error, LIMIT cannot be used without the special ~ option");
    if (trim->whole_blocks && !options->has_limit) trim->limit = default_trim_limit();
    trim->references = options->references.policy;
    return !args_error(args);
}

/* Where blocks end differs between servers, so the log gets the length that a trim left. */
void log_exact_trim(struct db *db, const struct stream *stream, const struct stream_trim *trim) {
    if (trim->references == DELETE_REFERENCES) db_effect_add(db, S("DELREF"));
    if (trim->references == SPARE_REFERENCED) db_effect_add(db, S("ACKED"));
    db_effect_add(db, S("MAXLEN"));
    db_effect_add(db, S("="));
    db_effect_add(db, UINT_SLICE(stream_length(stream)));
}

/* No inverse puts back what groups had pending. */
bool may_trim(struct db *db, const struct trim_options *options) {
    return options->trim.references != DELETE_REFERENCES || db_settle(db);
}

size_t trim_entries(struct edit *edit, struct stream_trim how) {
    how.before_change = invert_block_change;
    how.context = edit;
    return stream_trim(&edit->value->stream, &how);
}

static enum status cmd_xtrim(struct db *db, struct args *args, struct reply *reply) {
    struct slice key = args_next(args);
    struct trim_options options = {0};
    while (take_trim_option(args, &options)) continue;
    if (!args_finish(args) || !finish_trim_options(args, &options, true)) return args_error(args);
    if (!may_trim(db, &options)) return STATUS_DOOMED;

    struct edit edit;
    struct stream *stream = db_edit_stream(db, key, &edit);
    if (!stream) return ERR_WRONG_TYPE;
    size_t trimmed = stream_exists(stream) ? trim_entries(&edit, options.trim) : 0;
    db_commit(&edit, "xtrim", trimmed);
    if (trimmed && options.trim.whole_blocks) {
        DB_EFFECT(db, S("XTRIM"), key);
        log_exact_trim(db, stream, &options.trim);
    }
    return reply_count(reply, trimmed);
}

// clang-format off
const struct command stream_trim_commands[] = {
    {"xtrim", cmd_xtrim, .arity = -4, .flags = CMD_WRITE | CMD_HAS_INVERSES,
     .keys = {KEY_AT(1, USE_REMOVE)},
     .syntax = "key <MAXLEN | MINID> [= | ~] threshold [LIMIT count] [KEEPREF | DELREF | ACKED]",
     .summary = "Removes a stream's oldest entries, down to a length or up to an ID."},
    {0},
};
// clang-format on
