/* manual.h: help and completions, from the server's own COMMAND DOCS. That is fetched when it is
 * first needed, on a connection of its own, since the session's may be within a transaction. */
#pragma once
#include "cli/connection/session.h"
#include "text/words.h"

/* The topic is a command, a subcommand, an @group or nothing. Complains if it is unknown. */
bool manual_print(const struct session *session, struct phrase topic);

/* Appends the words that may come after `start`, in any letter case and perhaps with repeats. They
 * last as long as the program. */
void manual_suggest(const struct session *session, struct phrase start, slice_vector *words);
