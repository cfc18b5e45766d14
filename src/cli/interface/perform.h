/* perform.h: runs a user's command, and shows all that comes of it. */
#pragma once
#include "cli/connection/session.h"
#include "cli/interface/options.h"

/* Repeats it as the options say. After SUBSCRIBE or MONITOR it goes on until the connection ends or
 * Ctrl-C is pressed. Returns false if it failed, or if any answer was an error. */
bool perform(struct session *session, struct phrase command, const struct options *options);
