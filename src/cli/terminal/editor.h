/* editor.h: lines from a terminal, by libedit, with completion and a history. There is one editor,
 * which lasts as long as the program. Between reads the terminal is in its normal mode. */
#pragma once
#include "cli/terminal/phrase.h"
#include "text/words.h"

/* Appends the words that may come after `start`. The editor picks those that fit what is typed. */
typedef void editor_suggester(void *context, struct phrase start, slice_vector *words);

void editor_open(editor_suggester *suggest, void *context);

/* The line lasts until the next read. Ctrl-C gives an empty one, and Ctrl-D returns false. */
bool editor_read(const char *prompt, struct slice *line);

void editor_remember(struct slice line); /* For this run only. */
