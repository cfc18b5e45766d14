/* Adding to a stream, trimming it and reading ranges of it. */
#include "commands/common/inverses.h"
#include "commands/stream/stream_args.h"
#include "commands/stream/stream_replies.h"
#include "store/changelog/effects.h"
#include "store/changelog/events.h"
#include "store/optimistic.h"

/* Trimming */

struct trim_options {
    struct stream_trim trim;
    struct policy_option references;
    bool has_threshold, has_limit;
};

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

static bool take_trim_option(struct args *args, struct trim_options *options) {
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

static bool finish_trim_options(struct args *args, struct trim_options *options, bool required) {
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
static void log_exact_trim(struct db *db, const struct stream *stream,
                           const struct stream_trim *trim) {
    if (trim->references == DELETE_REFERENCES) db_effect_add(db, S("DELREF"));
    if (trim->references == SPARE_REFERENCED) db_effect_add(db, S("ACKED"));
    db_effect_add(db, S("MAXLEN"));
    db_effect_add(db, S("="));
    db_effect_add(db, UINT_SLICE(stream_length(stream)));
}

/* No inverse puts back what groups had pending. */
static bool may_trim(struct db *db, const struct trim_options *options) {
    return options->trim.references != DELETE_REFERENCES || db_settle(db);
}

static size_t trim_entries(struct edit *edit, struct stream_trim how) {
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

/* Adding */

struct new_id {
    struct stream_id id;
    bool has_ms, has_sequence;
};

static struct new_id args_new_id(struct args *args) {
    if (args_take(args, "*")) return (struct new_id){0};
    struct slice text = args_next(args), sequence = text, ms = slice_split(&sequence, '-');
    struct new_id wanted = {.has_ms = true, .has_sequence = !slice_equal(sequence, S("*"))};
    if (!id_parse(wanted.has_sequence ? text : ms, 0, &wanted.id)) args_reject_id(args);
    return wanted;
}

/* Fills in what the client left open. Returns whether the ID is above `last`. */
static bool complete_id(struct new_id *wanted, struct stream_id last, int64_t now_ms) {
    struct stream_id *id = &wanted->id;
    if (!wanted->has_ms) id->ms = MAX((uint64_t)now_ms, last.ms);
    if (!wanted->has_sequence && id->ms == last.ms) {
        id->sequence = last.sequence + 1;
        if (id->sequence == 0 && !wanted->has_ms) id->ms++;
    }
    return id_below(last, *id);
}

static size_t total_size(const struct slice *words, size_t count) {
    size_t size = 0;
    for (size_t i = 0; i < count; i++) size += words[i].size;
    return size;
}

static enum status cmd_xadd(struct db *db, struct args *args, struct reply *reply) {
    struct slice key = args_next(args);
    struct trim_options options = {0};
    struct new_id wanted = {0};
    bool may_create = true;
    while (args_more(args)) {
        if (args_take(args, "NOMKSTREAM")) {
            may_create = false;
        } else if (!take_trim_option(args, &options)) {
            wanted = args_new_id(args);
            break;
        }
    }
    if (!finish_trim_options(args, &options, false)) return args_error(args);
    size_t word_count = args_left(args);
    const struct slice *words = args_many(args, word_count);
    if (word_count == 0 || word_count % 2) return ERR_ARITY;
    if (wanted.has_sequence && id_equal(wanted.id, ID_MIN))
        return args_fail(args, "ERR The ID specified in XADD must be greater than 0-0");
    if (!may_trim(db, &options)) return STATUS_DOOMED;

    struct edit edit;
    struct stream *stream = db_edit_stream(db, key, &edit);
    if (!stream) return ERR_WRONG_TYPE;
    if (!stream_exists(stream) && !may_create) return reply_null(reply);
    struct stream_id last = stream_history(stream).last_id;
    if (id_equal(last, ID_MAX))
        return args_fail(
            args, "ERR The stream has exhausted the last possible ID, unable to add more items");
    if (!complete_id(&wanted, last, db_now_ms(db)))
        return args_fail(
            args,
            "ERR The ID specified in XADD is equal or smaller than the target stream top item");
    if (total_size(words, word_count) > STREAM_ENTRY_BYTE_LIMIT)
        return args_fail(args, "ERR Elements are too large to be stored");

    if (!stream_exists(stream)) *stream = stream_create();
    invert_append(&edit);
    stream_append(stream, wanted.id, words, word_count / 2);
    size_t trimmed = options.has_threshold ? trim_entries(&edit, options.trim) : 0;
    db_commit(&edit, "xadd", 1);
    if (trimmed) db_raise(db, EVENT_STREAM, "xtrim", key);

    struct slice id = ID_SLICE(wanted.id);
    if (db_is_logging() && (!wanted.has_sequence || options.trim.whole_blocks)) {
        DB_EFFECT(db, S("XADD"), key);
        if (options.has_threshold) log_exact_trim(db, stream, &options.trim);
        db_effect_add(db, id);
        for (size_t i = 0; i < word_count; i++) db_effect_add(db, words[i]);
    }
    return reply_string(reply, id);
}

static enum status cmd_xsetid(struct db *db, struct args *args, struct reply *reply) {
    static const char too_small[] = "ERR The ID specified in XSETID is smaller than";
    struct slice key = args_next(args);
    struct stream_id id = args_id(args), max_deleted = ID_MIN;
    int64_t added = UNKNOWN_COUNT;
    while (args_more(args)) {
        if (args_take_with(args, "ENTRIESADDED", 1)) {
            added = args_int(args);
            if (added < 0) args_fail(args, "ERR entries_added must be positive");
        } else if (args_take_with(args, "MAXDELETEDID", 1)) {
            max_deleted = args_id(args);
            if (id_below(id, max_deleted))
                args_fail(args, "%s the provided max_deleted_entry_id", too_small);
        } else {
            args_reject(args, ERR_SYNTAX);
        }
    }
    if (args_error(args)) return args_error(args);

    struct edit edit;
    struct stream *stream = db_edit_stream(db, key, &edit);
    if (!stream) return ERR_WRONG_TYPE;
    if (!stream_exists(stream)) return ERR_NO_SUCH_KEY;
    struct stream_history history = stream_history(stream);
    if (id_below(id, history.max_deleted_id))
        return args_fail(args, "%s current max_deleted_entry_id", too_small);
    if (id_below(id, stream_top_id(stream)))
        return args_fail(args, "%s the target stream top item", too_small);
    if (added != UNKNOWN_COUNT && (size_t)added < stream_length(stream))
        return args_fail(
            args,
            "ERR The entries_added specified in XSETID is smaller than the target stream length");

    history.last_id = id;
    if (added != UNKNOWN_COUNT) history.entries_added = (uint64_t)added;
    if (!id_equal(max_deleted, ID_MIN)) history.max_deleted_id = max_deleted;
    stream_set_history(stream, history);
    db_commit_quietly(&edit, "xsetid", 1);
    return reply_ok(reply);
}

/* Reading */

static enum status cmd_xlen(struct db *db, struct args *args, struct reply *reply) {
    const struct stream *stream = db_read_stream(db, args_next(args));
    return stream ? reply_count(reply, stream_length(stream)) : ERR_WRONG_TYPE;
}

static enum status read_range(struct db *db, struct args *args, struct reply *reply,
                              bool descending) {
    enum { FIRST_BOUND = 2, OPTIONS = 4 };
    struct slice key = args_next(args);
    args->next = FIRST_BOUND + descending; /* Parse the start first, as Redis does. */
    struct stream_id low = args_range_start(args);
    args->next = FIRST_BOUND + !descending;
    struct stream_id high = args_range_end(args);
    args->next = OPTIONS;
    int64_t count = INT64_MAX;
    while (args_take_with(args, "COUNT", 1)) count = args_int(args);
    if (!args_finish(args)) return args_error(args);

    const struct stream *stream = db_read_stream(db, key);
    if (!stream) return ERR_WRONG_TYPE;
    if (count <= 0 && stream_exists(stream)) return reply_null_array(reply);
    return reply_entries(reply, stream_walk(stream, low, high, descending), (size_t)count);
}

static enum status cmd_xrange(struct db *db, struct args *args, struct reply *reply) {
    return read_range(db, args, reply, false);
}

static enum status cmd_xrevrange(struct db *db, struct args *args, struct reply *reply) {
    return read_range(db, args, reply, true);
}

// clang-format off
const struct command stream_commands[] = {
    {"xadd", cmd_xadd, .arity = -5, .flags = CMD_WRITE | CMD_DENY_OOM | CMD_FAST | CMD_HAS_INVERSES,
     .keys = {KEY_AT(1, USE_UPDATE)},
     .syntax = "key [NOMKSTREAM] [KEEPREF | DELREF | ACKED] "
               "[<MAXLEN | MINID> [= | ~] threshold [LIMIT count]] <* | id> "
               "field value [field value ...]",
     .summary = "Appends an entry to a stream, and may trim its oldest ones."},
    {"xtrim", cmd_xtrim, .arity = -4, .flags = CMD_WRITE | CMD_HAS_INVERSES,
     .keys = {KEY_AT(1, USE_REMOVE)},
     .syntax = "key <MAXLEN | MINID> [= | ~] threshold [LIMIT count] [KEEPREF | DELREF | ACKED]",
     .summary = "Removes a stream's oldest entries, down to a length or up to an ID."},
    {"xsetid", cmd_xsetid, .arity = -3, .flags = CMD_WRITE | CMD_DENY_OOM | CMD_FAST,
     .keys = {KEY_AT(1, USE_UPDATE)},
     .syntax = "key last-id [ENTRIESADDED entries-added] [MAXDELETEDID max-deleted-id]",
     .summary = "Sets the ID that a stream's next entry must exceed."},
    {"xlen", cmd_xlen, .arity = 2, .flags = CMD_READONLY | CMD_FAST,
     .keys = {KEY_AT(1, USE_PEEK)}, .syntax = "key",
     .summary = "Counts the entries in a stream."},
    {"xrange", cmd_xrange, .arity = -4, .flags = CMD_READONLY,
     .keys = {KEY_AT(1, USE_READ)}, .syntax = "key start end [COUNT count]",
     .summary = "Gives a stream's entries between two IDs, oldest first."},
    {"xrevrange", cmd_xrevrange, .arity = -4, .flags = CMD_READONLY,
     .keys = {KEY_AT(1, USE_READ)}, .syntax = "key end start [COUNT count]",
     .summary = "Gives a stream's entries between two IDs, newest first."},
    {0},
};
// clang-format on
