/* Adding to a stream, and reading ranges of it. */
#include "commands/common/inverses.h"
#include "commands/common/replay.h"
#include "commands/stream/stream_idempotence.h"
#include "commands/stream/stream_replies.h"
#include "commands/stream/stream_trimming.h"
#include "store/changelog/effects.h"
#include "store/changelog/events.h"

/* Adding */

struct new_id {
    struct stream_id id;
    bool has_ms, has_sequence;
};

static struct new_id args_new_id(struct args *args) {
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

struct addition {
    struct slice key;
    bool may_create, is_replayed;
    struct trim_options trimming;
    struct idempotence idempotence;
    struct new_id wanted;
    const struct slice *words; /* A name and a value for each field. */
    size_t word_count;
};

static enum status parse_addition(struct args *args, struct addition *add) {
    *add = (struct addition){args_next(args), .may_create = true,
                             .is_replayed = args_are_replayed(args)};
    while (args_more(args) && !args_take(args, "*")) {
        if (args_take(args, "NOMKSTREAM")) {
            add->may_create = false;
        } else if (!take_trim_option(args, &add->trimming) &&
                   !args_take_idempotence(args, &add->idempotence)) {
            add->wanted = args_new_id(args);
            if (add->idempotence.mode && !add->is_replayed)
                args_fail(args, "ERR syntax error, IDMP/IDMPAUTO can be used only with "
                                "auto-generated IDs");
            break;
        }
    }
    if (!finish_trim_options(args, &add->trimming, false)) return args_error(args);
    add->word_count = args_left(args);
    add->words = args_many(args, add->word_count);
    if (add->word_count == 0 || add->word_count % 2) return ERR_ARITY;
    if (add->wanted.has_sequence && id_equal(add->wanted.id, ID_MIN))
        return args_fail(args, "ERR The ID specified in XADD must be greater than 0-0");
    idempotence_see_fields(&add->idempotence, add->words, add->word_count);
    return STATUS_OK;
}

/* `trimmed` is the stream, or NULL to leave trimming out. */
static void log_addition(struct db *db, const struct addition *add, struct slice id,
                         const struct stream *trimmed) {
    if (!db_is_logging()) return;
    DB_EFFECT(db, S("XADD"), add->key);
    idempotence_log(db, &add->idempotence);
    if (trimmed) log_exact_trim(db, trimmed, &add->trimming.trim);
    db_effect_add(db, id);
    for (size_t i = 0; i < add->word_count; i++) db_effect_add(db, add->words[i]);
}

/* What a master took for a duplicate is one, whatever this server remembers. It is replayed with
 * "*" if it comes from Redis, and with its first ID if from us. */
static bool is_duplicate(struct db *db, const struct stream *stream, const struct addition *add,
                         struct stream_id *first) {
    bool is_known =
        producers_find(stream_producers(stream), add->idempotence.name, db_now_ms(db), first);
    if (!add->is_replayed) return is_known;
    if (add->wanted.has_ms || !is_known) *first = add->wanted.id;
    return stream_exists(stream) &&
           (!add->wanted.has_ms || !id_below(stream_history(stream).last_id, *first));
}

/* The log gets a duplicate so that it is counted. Since its ID is not above the stream's last, even
 * a server that has forgotten the message cannot add it again. */
static enum status answer_duplicate(struct edit *edit, struct reply *reply,
                                    const struct addition *add, struct stream_id first) {
    idempotence_count_duplicate(edit);
    db_commit_quietly(edit, NULL, 1);
    db_effect_none(edit->db);
    if (id_below(ID_MIN, first) && !id_below(stream_history(&edit->value->stream).last_id, first))
        log_addition(edit->db, add, ID_SLICE(first), NULL);
    return reply_id(reply, first);
}

static enum status cmd_xadd(struct db *db, struct args *args, struct reply *reply) {
    struct addition add;
    enum status status = parse_addition(args, &add);
    if (status != STATUS_OK) return status;
    if (!may_trim(db, &add.trimming)) return STATUS_DOOMED;

    struct edit edit;
    struct stream *stream = db_edit_stream(db, add.key, &edit);
    if (!stream) return ERR_WRONG_TYPE;
    if (!stream_exists(stream) && !add.may_create) return reply_null(reply);
    struct stream_id first, last = stream_history(stream).last_id;
    if (add.idempotence.mode && is_duplicate(db, stream, &add, &first))
        return answer_duplicate(&edit, reply, &add, first);
    if (id_equal(last, ID_MAX))
        return args_fail(
            args, "ERR The stream has exhausted the last possible ID, unable to add more items");
    if (!complete_id(&add.wanted, last, db_now_ms(db)))
        return args_fail(
            args,
            "ERR The ID specified in XADD is equal or smaller than the target stream top item");
    if (total_size(add.words, add.word_count) > STREAM_ENTRY_BYTE_LIMIT)
        return args_fail(args, "ERR Elements are too large to be stored");

    if (!stream_exists(stream)) *stream = stream_create();
    invert_append(&edit);
    stream_append(stream, add.wanted.id, add.words, add.word_count / 2);
    idempotence_sweep(&edit);
    if (add.idempotence.mode) idempotence_remember(&edit, add.idempotence.name, add.wanted.id);
    bool trims = add.trimming.has_threshold;
    size_t trimmed = trims ? trim_entries(&edit, add.trimming.trim) : 0;
    db_commit(&edit, "xadd", 1);
    if (trimmed) db_raise(db, EVENT_STREAM, "xtrim", add.key);

    struct slice id = ID_SLICE(add.wanted.id);
    if (!add.wanted.has_sequence || add.trimming.trim.whole_blocks)
        log_addition(db, &add, id, trims ? stream : NULL);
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
               "[IDMPAUTO producer | IDMP producer iid] "
               "[<MAXLEN | MINID> [= | ~] threshold [LIMIT count]] <* | id> "
               "field value [field value ...]",
     .summary = "Appends an entry to a stream, and may trim its oldest ones."},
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
