/* The commands that change an array. Each checks all its words first, so none fails halfway. */
#include "extensions/array/array_type.h"
#include "extensions/array/array_words.h"
#include "extensions/array/ring.h"

/* Changes, each with its inverse (see store/inverse.h) */

static struct array *array_in(union value *value) { return (struct array *)value; }

static void put_element_back(union value *value, const struct inverse *inverse) {
    uint64_t index = (uint64_t)inverse->number;
    if (inverse->text.data)
        array_set(array_in(value), index, item_of(inverse->text));
    else
        array_delete(array_in(value), (struct range){index, index});
}

static void put_cursor_back(union value *value, const struct inverse *inverse) {
    array_seek(array_in(value), (uint64_t)inverse->number);
}

static void put_array_back(union value *value, const struct inverse *inverse) {
    array_free(array_in(value));
    value->body = inverse->thing;
}

static void free_array(void *body) { array_free(&(struct array){body}); }

/* `old` is NULL for an index that is not set. */
static void note_element(struct edit *edit, uint64_t index, const struct item *old) {
    char digits[ITEM_TEXT_LIMIT];
    struct slice text = old ? item_text(*old, digits) : (struct slice){0};
    db_note_inverse(edit,
                    (struct inverse){put_element_back, .text = text, .number = (int64_t)index});
}

static void note_cursor(struct edit *edit) {
    uint64_t cursor = array_cursor(array_in(edit->value));
    db_note_inverse(edit, (struct inverse){put_cursor_back, .number = (int64_t)cursor});
}

static bool set(struct edit *edit, uint64_t index, struct slice text) {
    struct array *array = array_in(edit->value);
    struct item old;
    if (UNLIKELY(edit->needs_inverses))
        note_element(edit, index, array_get(array, index, &old) ? &old : NULL);
    return array_set(array, index, item_of(text));
}

static void seek(struct edit *edit, uint64_t cursor) {
    if (UNLIKELY(edit->needs_inverses)) note_cursor(edit);
    array_seek(array_in(edit->value), cursor);
}

static uint64_t erase(struct edit *edit, struct range range) {
    struct array *array = array_in(edit->value);
    if (UNLIKELY(edit->needs_inverses)) {
        note_cursor(edit); /* It goes with the last element. */
        struct array_walk walk = array_walk(array, range.low, range.high);
        for (struct array_element each; array_next(&walk, &each);)
            note_element(edit, each.index, &each.item);
    }
    return array_delete(array, range);
}

static void resize_ring(struct edit *edit, uint64_t size) {
    struct array *array = array_in(edit->value), old = *array;
    *array = ring_resized(&old, size);
    if (edit->needs_inverses)
        db_note_inverse(edit,
                        (struct inverse){put_array_back, .thing = old.body, .release = free_array});
    else
        array_free(&old);
}

/* Checks. Each looks at the remaining words, and leaves them to be read again. */

static void check_indexes(struct args *args, size_t step) {
    size_t first = args->next;
    for (; args_more(args); args->next += step - 1) args_index(args);
    args->next = first;
}

static void check_sizes(struct args *args) {
    for (size_t i = args->next; i < args->count; i++)
        if (args->words[i].size > ITEM_MAX_SIZE) args_reject(args, ERR_STRING_TOO_LONG);
}

static bool has_room_from(uint64_t index, const struct args *args) {
    return args_left(args) <= ARRAY_MAX_INDEX + 1 - index;
}

/* Setting */

static enum status cmd_set(struct db *db, struct args *args, struct reply *reply) {
    struct slice key = args_next(args);
    uint64_t index = args_index(args);
    if (!has_room_from(index, args)) args_fail(args, "ERR array index overflow");
    check_sizes(args);
    if (args_error(args)) return args_error(args);

    struct edit edit;
    if (!db_edit_array(db, key, &edit)) return ERR_WRONG_TYPE;
    size_t count = args_left(args), added = 0;
    while (args_more(args)) added += set(&edit, index++, args_next(args));
    db_commit(&edit, "arset", count);
    return reply_count(reply, added);
}

static enum status cmd_mset(struct db *db, struct args *args, struct reply *reply) {
    struct slice key = args_next(args);
    if (args_left(args) % 2) return ERR_ARITY;
    check_indexes(args, 2);
    check_sizes(args);
    if (args_error(args)) return args_error(args);

    struct edit edit;
    if (!db_edit_array(db, key, &edit)) return ERR_WRONG_TYPE;
    size_t count = args_left(args) / 2, added = 0;
    while (args_more(args)) {
        uint64_t index = args_index(args);
        added += set(&edit, index, args_next(args));
    }
    db_commit(&edit, "armset", count);
    return reply_count(reply, added);
}

/* Inserting at the cursor */

static enum status cmd_insert(struct db *db, struct args *args, struct reply *reply) {
    struct slice key = args_next(args);
    check_sizes(args);
    if (args_error(args)) return args_error(args);

    struct edit edit;
    const struct array *array = db_edit_array(db, key, &edit);
    if (!array) return ERR_WRONG_TYPE;
    uint64_t cursor = array_cursor(array), count = args_left(args);
    if (!has_room_from(cursor, args)) return args_fail(args, "ERR insert index overflow");
    while (args_more(args)) set(&edit, cursor++, args_next(args));
    seek(&edit, cursor);
    db_commit(&edit, "arinsert", count);
    return reply_index(reply, cursor - 1);
}

static enum status cmd_ring(struct db *db, struct args *args, struct reply *reply) {
    struct slice key = args_next(args);
    int64_t size = args_int_in(args, INT64_MIN, INT64_MAX, "ERR invalid size");
    if (size <= 0) return args_fail(args, "ERR size must be positive");
    check_sizes(args);
    if (args_error(args)) return args_error(args);

    struct edit edit;
    const struct array *array = db_edit_array(db, key, &edit);
    if (!array) return ERR_WRONG_TYPE;
    if (ring_needs_resize(array, (uint64_t)size)) resize_ring(&edit, (uint64_t)size);
    uint64_t cursor = array_cursor(array), count = args_left(args);
    while (args_more(args)) {
        if (cursor >= (uint64_t)size) cursor %= (uint64_t)size;
        set(&edit, cursor++, args_next(args));
    }
    seek(&edit, cursor);
    db_commit(&edit, "arring", count);
    return reply_index(reply, cursor - 1);
}

static enum status cmd_seek(struct db *db, struct args *args, struct reply *reply) {
    struct slice key = args_next(args);
    uint64_t cursor = args_cursor(args);
    if (args_error(args)) return args_error(args);

    struct edit edit;
    if (!db_edit_array(db, key, &edit)) return ERR_WRONG_TYPE;
    if (!edit_key_existed(&edit)) return reply_int(reply, 0);
    seek(&edit, cursor);
    db_commit(&edit, "arseek", 1);
    return reply_int(reply, 1);
}

/* Deleting */

static enum status delete_each(struct db *db, struct args *args, struct reply *reply,
                               bool takes_ranges) {
    struct slice key = args_next(args);
    if (takes_ranges && args_left(args) % 2) return ERR_ARITY;
    check_indexes(args, 1);
    if (args_error(args)) return args_error(args);

    struct edit edit;
    if (!db_edit_array(db, key, &edit)) return ERR_WRONG_TYPE;
    uint64_t removed = 0;
    while (args_more(args)) {
        uint64_t start = args_index(args), end = takes_ranges ? args_index(args) : start;
        removed += erase(&edit, range_between(start, end));
    }
    db_commit(&edit, takes_ranges ? "ardelrange" : "ardel", removed);
    return reply_count(reply, removed);
}

static enum status cmd_del(struct db *db, struct args *args, struct reply *reply) {
    return delete_each(db, args, reply, false);
}

static enum status cmd_delrange(struct db *db, struct args *args, struct reply *reply) {
    return delete_each(db, args, reply, true);
}

enum { WRITE = CMD_WRITE | CMD_HAS_INVERSES };

// clang-format off
const struct command array_write_commands[] = {
    {"arset", cmd_set, .arity = -4, .flags = WRITE | CMD_DENY_OOM | CMD_FAST,
     .keys = {KEY_AT(1, USE_UPDATE)}, .member = 2, .syntax = "key index value [value ...]",
     .summary = "Sets consecutive elements of an array, and counts those that are new."},
    {"armset", cmd_mset, .arity = -4, .flags = WRITE | CMD_DENY_OOM | CMD_FAST,
     .keys = {KEY_AT(1, USE_UPDATE)}, .member = 2, .syntax = "key index value [index value ...]",
     .summary = "Sets elements of an array at any indexes, and counts those that are new."},
    {"arinsert", cmd_insert, .arity = -3, .flags = WRITE | CMD_DENY_OOM | CMD_FAST,
     .keys = {KEY_AT(1, USE_UPDATE)}, .syntax = "key value [value ...]",
     .summary = "Sets elements at an array's cursor, moves it on, and gives the last index used."},
    {"arring", cmd_ring, .arity = -4, .flags = WRITE | CMD_DENY_OOM,
     .keys = {KEY_AT(1, USE_UPDATE)}, .syntax = "key size value [value ...]",
     .summary = "Adds elements to a ring buffer of some size, over its oldest ones."},
    {"arseek", cmd_seek, .arity = 3, .flags = WRITE | CMD_FAST,
     .keys = {KEY_AT(1, USE_UPDATE)}, .syntax = "key index",
     .summary = "Moves the cursor at which ARINSERT and ARRING write."},
    {"ardel", cmd_del, .arity = -3, .flags = WRITE | CMD_FAST,
     .keys = {KEY_AT(1, USE_REMOVE)}, .member = 2, .syntax = "key index [index ...]",
     .summary = "Deletes elements of an array. The others keep their indexes."},
    {"ardelrange", cmd_delrange, .arity = -4, .flags = WRITE,
     .keys = {KEY_AT(1, USE_REMOVE)}, .member = 2, .syntax = "key start end [start end ...]",
     .summary = "Deletes an array's elements in ranges of indexes."},
    {0},
};
// clang-format on
