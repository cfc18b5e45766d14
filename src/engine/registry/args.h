/* args.h: a cursor over a command's words.
 * Contract: it keeps its first error. After one, reads return harmless values and args_more is
 *           false, so a handler parses straight through and checks once. */
#pragma once
#include <stdint.h>

#include "base/macros.h"
#include "base/slice.h"
#include "formats/resp/status.h"

struct client;

struct args {
    const char *command;       /* Its name, as its row has it. */
    const struct slice *words; /* The first is the name as it was sent. */
    size_t count, next;
    struct client *caller;  /* NULL on a second run. */
    struct client *blocker; /* Who would wait, or NULL if this command may not block. */
    bool is_second_run;     /* It blocked, and is now being served. */
    enum status error;
    char message[256]; /* For ERR_ARGUMENTS. */
};

static inline size_t args_left(const struct args *args) { return args->count - args->next; }
static inline bool args_more(const struct args *args) { return !args->error && args_left(args); }
static inline enum status args_error(const struct args *args) { return args->error; }

/* Each records an error, unless there is one already, and returns the one that stands. */
enum status args_reject(struct args *args, enum status error);
PRINTF_LIKE(2, 3) enum status args_fail(struct args *args, const char *format, ...);

/* The line for its error, for a handler that the engine did not call. */
static inline const char *args_error_text(const struct args *args) {
    return args->error == ERR_ARGUMENTS ? args->message : status_text(MAX(args->error, ERR_SYNTAX));
}

/* Whether all went well. Words left over are a syntax error. */
bool args_finish(struct args *args);

/* Running out of words is a syntax error. */
static inline struct slice args_next(struct args *args) {
    if (LIKELY(args_left(args))) return args->words[args->next++];
    args_reject(args, ERR_SYNTAX);
    return S("");
}

const struct slice *args_many(struct args *args, size_t count); /* NULL if there are too few. */

/* Options, in any letter case. Each consumes the next word only if it matches. */
bool args_take(struct args *args, const char *option);
/* Also needs `values` more words after it. */
bool args_take_with(struct args *args, const char *option, size_t values);
/* The index of the next word in a list that ends with NULL, or -1. */
int args_pick(struct args *args, const char *const options[]);
#define ARGS_PICK(args, ...) args_pick(args, (const char *const[]){__VA_ARGS__, NULL})

int64_t args_int(struct args *args);
/* `message` is for anything but an integer in the range. NULL gives Redis's general errors. */
int64_t args_int_in(struct args *args, int64_t min, int64_t max, const char *message);
int64_t args_count(struct args *args); /* Zero or more. */
int args_database(struct args *args);  /* The index of one that exists. */
double args_double(struct args *args);
long double args_long_double(struct args *args);

/* How long to block, in milliseconds. The first reads seconds, which may have a fraction. */
enum { NO_TIMEOUT = 0 };

int64_t args_timeout_seconds(struct args *args, int64_t now_ms);
int64_t args_timeout_ms(struct args *args, int64_t now_ms);
