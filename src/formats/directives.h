/* directives.h: the syntax of a config file and of command-line flags, whatever the names mean.
 * Contract:  any bytes are safe to read. Nothing here touches a file or a setting.
 * Ownership: a reader starts zeroed but for its input. Release it with words_free on `words`. */
#pragma once
#include "text/words.h"

struct directive_reader {
    struct slice rest;  /* The input: what is still unread. */
    struct slice line;  /* Without its ending. */
    unsigned number;    /* Of that line, from 1. */
    struct words words; /* A name and its values. None for a blank line, comment or mistake. */
    const char *mistake;
};

bool directives_next_line(struct directive_reader *reader); /* False at the end. */

/* Takes one flag and its values from the front of `arguments`, and appends them to `line` as a line
 * of a file, without an ending. Returns how many arguments it took. */
int directives_from_flag(int count, char *const *arguments, struct buffer *line);
