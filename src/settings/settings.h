/* settings.h: the one table behind command-line flags, the config file and CONFIG GET and SET.
 *
 * A module owns its variables, whose initial values are the defaults, and registers a row for each.
 * Threads: register before the workers start. After that, settings change only with the token and
 *          every shard held. Numbers may be read anywhere; text needs the token or any shard. */
#pragma once
#include <stdatomic.h>
#include <stdint.h>

#include "memory/buffer.h"

enum setting_kind {
    SETTING_BOOL,   /* yes or no, in `number` */
    SETTING_INT,    /* from `min` to `max`, in `number` */
    SETTING_BYTES,  /* the same, with units such as 100mb */
    SETTING_CHOICE, /* an index into `choices`, in `number` */
    SETTING_TEXT,   /* in `text` */
    SETTING_CUSTOM, /* by `parse` and `format` */
    SETTING_LINES,  /* by `take_line` and `write_lines`; CONFIG GET and SET do not see it */
};

enum setting_flag {
    SETTING_FIXED = 1 << 0,       /* Only at start. */
    SETTING_PROTECTED = 1 << 1,   /* Could be used to write files anywhere, so not over the wire. */
    SETTING_MANY_WORDS = 1 << 2,  /* Its words in a file or on the command line are joined. */
    SETTING_ADDS_UP = 1 << 3,     /* So are those of its later lines, until an empty one. */
    SETTING_SECRET = 1 << 4,      /* Its value is hidden wherever commands are shown. */
    SETTING_INERT = 1 << 5,       /* Tunes something that only Redis has, so it has no effect. */
    SETTING_UNSUPPORTED = 1 << 6, /* Takes only what the server does anyway. `summary` says what. */
    SETTING_HIDDEN = 1 << 7,      /* As in the peers, CONFIG GET shows it only by name. */
    SETTING_MAY_BE_BARE =
        1 << 8, /* Its name alone, in a file or as a flag, gives an empty value. */
};

/* A table of rows ends with {0}. */
struct setting {
    const char *name;
    enum setting_kind kind;
    _Atomic int64_t *number;
    int64_t min, max;
    const char *const *choices; /* Ends with NULL. */
    const char **text;
    unsigned flags;
    const char *alias; /* An older name, or Valkey's. */
    const char *summary;

    /* Optional, and each returns NULL or the reason that it failed. */
    const char *(*parse)(struct slice value); /* For a kind but CUSTOM, a check before the rest. */
    void (*format)(struct buffer *out);
    const char *(*apply)(void); /* Acts on the new value, after CONFIG SET but not at start. */

    /* Is given the words after the name, for each line or flag. They last only for the call. */
    const char *(*take_line)(const struct slice *words, size_t count);
    /* For CONFIG REWRITE, by settings_write_line. Without it, the file's lines stay as they are. */
    void (*write_lines)(struct buffer *out);
};

void settings_add(const struct setting *rows);

/* Adds a table that is defined beside its variables, and so needs no header. */
#define REGISTER_SETTINGS(table)                                                                   \
    do {                                                                                           \
        extern const struct setting table[];                                                       \
        settings_add(table);                                                                       \
    } while (0)

size_t settings_count(void);
const struct setting *settings_at(size_t index);
const struct setting *settings_find(struct slice name);    /* In any case, by name or alias. */
const struct setting *settings_nearest(struct slice name); /* What a typo may mean, or NULL. */

/* Stores a value without applying it. Returns NULL, or a reason that lasts until the next call. */
const char *setting_parse(const struct setting *setting, struct slice value);
void setting_format(const struct setting *setting, struct buffer *out);

/* Appends a line of a config file, quoted so that it reads back as these very words. */
void settings_write_line(struct buffer *out, const char *name, const struct slice *words,
                         size_t count);

bool settings_parse_bytes(struct slice text, int64_t *bytes); /* "100mb" */
