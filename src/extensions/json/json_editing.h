/* json_editing.h: runs a command that changes each match of some kinds, and answers for each.
 * A JSONPath gets a list, with a null for a match of another kind. A legacy path changes the same
 * matches, and gets the answer for the last. */
#pragma once
#include "extensions/json/json_targets.h"

/* A command embeds this in a struct with its own arguments. */
struct json_editing {
    const struct json_operation *operation;
    struct args *args;
    struct slice key, path;
    struct json_builder operands;
    size_t added_size; /* Of the text that each change adds. */
    bool is_legacy;
    struct reply result;
};

/* How the results make a reply. */
enum json_answer {
    JSON_ANSWER_EACH,    /* Each is a reply. */
    JSON_ANSWER_LIST,    /* The same, but even a legacy path gets a list. */
    JSON_ANSWER_IN_TEXT, /* Each is JSON text, and the reply is one string. */
};

struct json_operation {
    unsigned kinds; /* A bit for each. */
    const char *legacy_no_match;
    /* Optional. Records any error in `args`. Repeats of a target follow one another. */
    void (*check)(struct json_editing *editing, const struct json_target *target);
    /* Writes to `result`, and returns whether anything changed. */
    bool (*apply)(struct json_editing *editing, struct json_cursor *cursor);
    enum json_answer answer;
};

struct json_editing json_editing_start(const struct json_operation *operation, struct args *args);
void json_editing_add_operand(struct json_editing *editing, struct slice text, const char *code);

/* Does nothing more if the arguments had an error. Either way, it frees the editing. */
enum status json_editing_run(struct json_editing *editing, struct db *db, struct reply *reply);
