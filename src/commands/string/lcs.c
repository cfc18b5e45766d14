/* LCS: what two strings have in common. */
#include "engine/client/limits.h"
#include "engine/registry/command.h"
#include "text/subsequence.h"

struct lcs_options {
    bool length_only, indexes, with_sizes;
    int64_t min_size;
};

static struct lcs_options parse_options(struct args *args) {
    struct lcs_options options = {0};
    while (args_more(args)) {
        if (args_take(args, "LEN"))
            options.length_only = true;
        else if (args_take(args, "IDX"))
            options.indexes = true;
        else if (args_take(args, "WITHMATCHLEN"))
            options.with_sizes = true;
        else if (args_take_with(args, "MINMATCHLEN", 1))
            options.min_size = args_int(args);
        else
            args_reject(args, ERR_SYNTAX);
    }
    if (options.length_only && options.indexes)
        args_fail(args, "ERR If you want both the length and indexes, please just use IDX.");
    return options;
}

/* Sized as Redis's table would be, at four bytes a pair, so that both refuse the same strings. */
static bool table_fits(struct slice first, struct slice second) {
    return first.size + 1 <= (size_t)limits_bulk_size(NULL) / 4 / (second.size + 1);
}

static size_t total_size(const common_runs *runs) {
    size_t size = 0;
    for (size_t i = 0; i < runs->count; i++) size += runs->items[i].size;
    return size;
}

static void reply_offsets(struct reply *reply, size_t first, size_t size) {
    reply_array(reply, 2);
    reply_count(reply, first);
    reply_count(reply, first + size - 1);
}

static void reply_indexes(struct reply *reply, const common_runs *runs,
                          struct lcs_options options) {
    reply_map(reply, 2);
    reply_text(reply, "matches");
    size_t mark = reply_mark(reply), shown = 0;
    for (size_t i = 0; i < runs->count; i++) {
        struct common_run run = runs->items[i];
        if ((int64_t)run.size < options.min_size) continue;
        reply_array(reply, options.with_sizes ? 3 : 2);
        reply_offsets(reply, run.in_first, run.size);
        reply_offsets(reply, run.in_second, run.size);
        if (options.with_sizes) reply_count(reply, run.size);
        shown++;
    }
    reply_array_at(reply, mark, shown);
    reply_text(reply, "len");
    reply_count(reply, total_size(runs));
}

static void reply_common_bytes(struct reply *reply, const common_runs *runs, struct slice first) {
    struct buffer bytes = {0};
    for (size_t i = runs->count; i-- > 0;)
        buffer_append(&bytes,
                      (struct slice){first.data + runs->items[i].in_first, runs->items[i].size});
    reply_string(reply, buffer_slice(&bytes));
    buffer_free(&bytes);
}

static enum status cmd_lcs(struct db *db, struct args *args, struct reply *reply) {
    struct slice first, second;
    bool has_first = db_read_string(db, args_next(args), &first);
    if (!db_read_string(db, args_next(args), &second) || !has_first)
        return args_fail(args, "ERR The specified keys must contain string values");
    struct lcs_options options = parse_options(args);
    if (!table_fits(first, second))
        args_fail(args,
                  "ERR Insufficient memory, transient memory for LCS exceeds proto-max-bulk-len");
    if (args_error(args)) return args_error(args);

    common_runs runs = {0};
    if (!subsequence_find(first, second, &runs)) return ERR_NO_MEMORY;
    if (options.indexes)
        reply_indexes(reply, &runs, options);
    else if (options.length_only)
        reply_count(reply, total_size(&runs));
    else
        reply_common_bytes(reply, &runs, first);
    VECTOR_FREE(&runs);
    return STATUS_OK;
}

// clang-format off
const struct command lcs_commands[] = {
    {"lcs", cmd_lcs, .arity = -3, .flags = CMD_READONLY, .keys = {KEYS_IN(1, 2, 1, USE_READ)},
     .syntax = "key1 key2 [LEN] [IDX] [MINMATCHLEN length] [WITHMATCHLEN]",
     .summary = "Finds a longest common subsequence of two strings."},
    {0},
};
// clang-format on
